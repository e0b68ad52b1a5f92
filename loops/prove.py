"""`python -m loops.prove`."""

from loops.cli.entry import main

if __name__ == "__main__":
    main("prove")
