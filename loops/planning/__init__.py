"""What to do next: the audit, the checklist and the planner."""
