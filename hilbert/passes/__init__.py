"""Holds the transformations from IR to IR."""
