"""Entry point of `python -m lcpde`."""

import sys

from lcpde.cli import main

if __name__ == "__main__":
    sys.exit(main())
