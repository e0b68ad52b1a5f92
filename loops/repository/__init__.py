"""The user's git repository: the project, worktrees, the wip branch and its lock."""
