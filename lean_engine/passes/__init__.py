"""Edits that leanloop finds without a model."""
