"""The Lean program that answers questions about a module, and Python's side of it."""
