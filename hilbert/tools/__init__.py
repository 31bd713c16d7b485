"""Holds the command line, and the tools that check, format, test, document and highlight source text."""
