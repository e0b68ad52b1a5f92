"""Tries the gates and the search on a toolchain, before either is trusted with a project."""
