"""The formats of configuration and state, and what every other package shares."""
