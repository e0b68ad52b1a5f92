"""`python -m loops.prove`."""

from loops.cli.app import main

if __name__ == "__main__":
    main("prove")
