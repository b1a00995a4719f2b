import pytest

from gazebench.report import figures, paper, write_report
from tests.report.sweeps import make_sweep


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing is most of a report's cost, and most tests read only its tables."""
    for name in ("measures", "leaderboard", "paired", "special", "token_maps"):
        monkeypatch.setattr(figures, name, lambda *arguments: [])
    monkeypatch.setattr(paper, "chart", lambda *arguments, **options: [])


@pytest.fixture
def report(tmp_path, undrawn):
    """The page of a made-up sweep."""
    folders = (tmp_path / str(number) for number in range(100))
    return lambda *args, **kwargs: write_report(make_sweep(next(folders), *args, **kwargs)).page.read_text(
        "utf-8"
    )
