"""Closing sorries without a model: the tactic cascade, and refutation."""
