"""Deletes declarations together with their leftovers.

A leftover is text that only served what is deleted: the comments on it, a section or a heading
that is now empty, a `variable` that nothing else uses.
"""
