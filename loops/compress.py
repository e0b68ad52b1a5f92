"""`python -m loops.compress`."""

from loops.cli.entry import main

if __name__ == "__main__":
    main("compress")
