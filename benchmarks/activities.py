"""The study that ranks every representation on the four tasks, from a cold cache."""

import tempfile

from benchmarks.pages import write_table
from benchmarks.results import SWEEPS
from benchmarks.timing import command


def main():
    with tempfile.TemporaryDirectory() as folder:
        minutes = [f"{command(folder, *SWEEPS['activities'])[0] / 60:.1f}" for _ in range(2)]
    header = ["Minutes on both cores, MLflow included", "From a cold cache", "Once it has finished"]
    write_table("activities-time", header, [["`experiment=activities` on the four tasks", *minutes]])


if __name__ == "__main__":
    main()
