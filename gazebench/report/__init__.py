"""Result files to tables, figures and one HTML page. Plotting is imported only when something is drawn."""

from pathlib import Path

__all__ = ["draw_run", "write_report"]


def write_report(folder: Path, reuse: bool = False) -> Path:
    """Write a sweep's `results.csv`, `figures/`, `tables/` and `report.html`, and return the last one's path.

    With `reuse`, whole outputs that were made from the same jobs by the same code are left as they are.
    """
    from gazebench.report import jobs, outputs
    from gazebench.results.sweeps import read_sweep

    sweep = read_sweep(folder)
    loaded = jobs.load_jobs(folder, sweep)
    key = outputs.inputs_key(sweep, loaded)
    if not (reuse and outputs.are_current(folder, key)):
        from gazebench.report.page import render

        outputs.replace_all(folder, key, render(sweep, loaded))
    return folder / outputs.PAGE


def draw_run(folder: Path) -> None:
    """Write a single run's `figures/*.png`."""
    from gazebench.report import outputs
    from gazebench.report.single_run import render
    from gazebench.results.folder import FIGURES, read_result

    outputs.write_files(folder, render(read_result(folder)), stale=[f"{FIGURES}/*.png"])
