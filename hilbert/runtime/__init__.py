"""Runs programs: as generated Python over NumPy, with the hot regions handed to machine code."""
