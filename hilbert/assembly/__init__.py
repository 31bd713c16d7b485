"""A small toolkit for writing LLVM assembly over tensors. It knows nothing of the language."""
