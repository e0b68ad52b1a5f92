"""The wip branch, its lock and its history."""
