"""Lean source as tokens, comments and trees."""
