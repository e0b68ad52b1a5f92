"""What a tree compiles to, and what can be read from that."""
