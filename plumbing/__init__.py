"""Processes, signals, atomic files, secrets and errors. It knows nothing of Lean."""
