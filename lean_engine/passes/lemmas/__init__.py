"""Turns part of a proof into a lemma: its statement, its name and its uses."""
