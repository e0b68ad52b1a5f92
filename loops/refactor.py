"""`python -m loops.refactor`."""

from loops.cli.app import main

if __name__ == "__main__":
    main("refactor")
