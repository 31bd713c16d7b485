"""Writes LLVM assembly over tensors. It knows nothing of the language."""
