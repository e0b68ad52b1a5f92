"""Pushes the wip branch, and keeps its pull request."""
