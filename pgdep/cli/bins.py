"""Commands: the bins DSL."""
