"""Tools that work on source text: checking, formatting, testing, documenting and highlighting it."""
