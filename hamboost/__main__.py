"""`python -m hamboost`."""

import sys

from hamboost.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
