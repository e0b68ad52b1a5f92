"""Deletes declarations together with what would be left of them: comments, scopes and headings."""
