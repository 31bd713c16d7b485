"""Hilbert as Python sees it: modules, functions, arguments and results."""
