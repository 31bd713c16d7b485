"""From source text to IR: syntax, modules and lowering."""
