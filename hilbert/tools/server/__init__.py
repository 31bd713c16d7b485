"""The language server that `hilbert lsp` runs."""

try:
    import pygls  # noqa: F401
except ModuleNotFoundError as absent:
    raise ImportError('the language server needs pygls: pip install "hilbert[lsp]", or pip install pygls') from absent
