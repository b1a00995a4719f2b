"""Measure, and rewrite the docs' tables. With no name it runs the timings, which need a quiet machine.

`all` rebuilds every table and figure.
"""

import argparse
import os
import platform
import subprocess
import sys

TIMINGS = ["peers", "study", "activities", "stages", "use", "scale"]
RESULTS = ["events", "lund", "tokens", "learned", "forecasts", "results", "encoder"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", default=TIMINGS)
suites = parser.parse_args().suites
if unknown := set(suites) - {*TIMINGS, *RESULTS, "all"}:
    parser.error(f"{', '.join(unknown)}: choose from {', '.join([*TIMINGS, *RESULTS])}, or all")
print(f"{platform.machine()}, {os.cpu_count()} cores", flush=True)
# Each in a process of its own, so that none inherits another's threads, and one without data stops no other.
chosen = TIMINGS + RESULTS if "all" in suites else suites
if failed := [name for name in chosen if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])]:
    sys.exit(f"Unfinished: {' '.join(failed)}")
