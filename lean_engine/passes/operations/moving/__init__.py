"""The parts of `move`: what goes, the scope that it takes along, and where it lands."""
