"""Processes, signals, files, the scratch disk, secrets and errors. It knows nothing of Lean."""
