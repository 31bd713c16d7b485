"""Holds the tools that check, format, test, document and highlight source text."""
