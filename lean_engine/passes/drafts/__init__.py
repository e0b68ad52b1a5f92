"""A module that is edited one step after another, each checked by a warm Lean process."""
