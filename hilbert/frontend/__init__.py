"""Turns source text into IR, by parsing it, linking its modules and lowering it."""
