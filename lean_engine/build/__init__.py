"""Runs Lake on a checked-out tree, and reads the result into a snapshot."""
