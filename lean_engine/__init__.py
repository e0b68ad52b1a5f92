"""Everything that knows Lean: toolchain, Lake, snapshots, size and proof search."""
