"""Turns a file or a module name into definitions whose names are all resolved."""
