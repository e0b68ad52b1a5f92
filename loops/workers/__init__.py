"""Those who propose edits."""
