"""The docs' tables of figures. Each stands under a `<!-- name -->` on its page, and a benchmark writes it."""

import re
from pathlib import Path

import numpy as np

REPOSITORY = Path(__file__).parent.parent
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
TITLES = {
    "gear": "GEAR",
    "desktop": "Desktop",
    "errands": "Errands",
    "egtea": "EGTEA",
    "eyenavgs": "EyeNavGS",
    "nymeria": "Nymeria",
}


def cells(values, digits):
    return ["" if np.isnan(value) else f"{value:,.{digits}f}" for value in values]


def titles(datasets):
    return [TITLES[name] for name in datasets]


def write_table(name, header, rows):
    table = "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *rows])
    print(table, flush=True)
    page, found = _find(name)
    page.write_text(found.string[: found.start()] + table + found.string[found.end() :])


def read_table(name):
    """Each row by its first cell, and each cell by its column."""
    header, _, *rows = (line[2:-2].split(" | ") for line in _find(name)[1][0].splitlines())
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def _find(name):
    pattern = re.compile(rf"(?<=<!-- {name} -->\n)(\|.*\n)*")
    (place,) = [(page, found) for page in PAGES for found in pattern.finditer(page.read_text())]
    return place
