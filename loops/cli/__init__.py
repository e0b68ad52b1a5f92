"""The command line."""

from loops.cli.app import main

__all__ = ["main"]
