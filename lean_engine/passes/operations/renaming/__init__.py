"""The parts of `rename`: the new names, and each kind of text that has to follow them."""
