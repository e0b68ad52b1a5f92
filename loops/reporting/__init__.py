"""What people read: the log, the status, the report, commit messages and notifications."""
