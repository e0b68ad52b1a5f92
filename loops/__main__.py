"""`python -m loops`."""

from loops.cli.entry import main

main()
