"""The formats of configuration and state."""
