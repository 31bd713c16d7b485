"""Hilbert's names that are keywords in Python take a trailing underscore there."""

import functools
import keyword
import unicodedata


@functools.lru_cache(maxsize=4096)
def python_name(name: str) -> str:
    """`lambda_` becomes `lambda__`, so that it stays apart from `lambda`."""
    return f"{name}_" if keyword.iskeyword(name.rstrip("_")) else name


@functools.lru_cache(maxsize=4096)
def hilbert_name(name: str) -> str:
    name = unicodedata.normalize("NFKC", name)
    return name.removesuffix("_") if keyword.iskeyword(name.rstrip("_")) else name
