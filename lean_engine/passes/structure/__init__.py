"""Refactoring across the declarations of a module, on top of what the search found."""
