"""``python -m survkern``."""

from survkern.cli import main

if __name__ == "__main__":
    main()
