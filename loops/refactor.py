"""`python -m loops.refactor`."""

from loops.cli.entry import main

if __name__ == "__main__":
    main("refactor")
