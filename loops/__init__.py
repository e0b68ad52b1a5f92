"""The cycle and the commands."""
