"""The model-free search for shorter proofs."""
