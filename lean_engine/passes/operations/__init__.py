"""The refactorings that `leanloop edit` offers, and that passes reuse."""
