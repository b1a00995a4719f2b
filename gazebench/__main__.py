"""`python -m gazebench`."""

import gc
import sys

from gazebench.runner.cli import main

if __name__ == "__main__":
    status = main(sys.argv[1:])
    gc.freeze()  # or leaving takes a second, spent on collecting the libraries' objects
    sys.exit(status)
