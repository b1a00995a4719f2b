"""`python -m benchmarks [peers] [study] [stages] [scale]`. Run it on a quiet machine."""

import argparse
import importlib
import os
import platform
import sys

from gazebench.errors import GazebenchError

SUITES = ["peers", "study", "stages", "scale"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", default=SUITES)
suites = parser.parse_args().suites
if unknown := set(suites) - set(SUITES):
    parser.error(f"{', '.join(unknown)}: choose from {', '.join(SUITES)}")
print(f"{platform.machine()}, {os.cpu_count()} cores\n{'':58} {'gazebench':>10} {'other':>11} {'ratio':>8}")
try:
    for suite in suites:
        importlib.import_module(f"benchmarks.{suite}").main()
except GazebenchError as error:
    sys.exit(f"Error: {error}")
