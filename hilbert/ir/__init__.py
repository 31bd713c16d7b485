"""Defines the intermediate representation: its nodes, how they are built, and the table of primitives."""
