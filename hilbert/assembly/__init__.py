"""Writes LLVM assembly over tensors. It imports nothing from the rest of the compiler."""
