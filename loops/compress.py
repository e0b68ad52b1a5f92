"""`python -m loops.compress`."""

from loops.cli.app import main

if __name__ == "__main__":
    main("compress")
