"""Follows a history that a person has rewritten."""
