"""The coordinator: it schedules cycles, and takes each from plan to commit."""
