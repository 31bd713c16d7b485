"""Holds what Python sees of Hilbert: modules, functions, arguments, results and their files."""
