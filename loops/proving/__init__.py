"""What the prove loop adds to the cycle: its tasks, and the status of each claim."""
