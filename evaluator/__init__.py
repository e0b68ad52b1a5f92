"""The evaluator: scores an edit that passed the gates. Only a score of 1 or 2 lets it land."""
