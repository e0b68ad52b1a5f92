"""`python -m loops.prove`."""

from loops.cli import main

if __name__ == "__main__":
    main("prove")
