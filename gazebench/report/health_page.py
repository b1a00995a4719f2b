"""One page with a small picture of every recording, worst first. It shows gaze and ids, so it stays local."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2

from gazebench.evaluation.health import SKETCHES
from gazebench.evaluation.sketch import BINS, CLOSE_UP_MS
from gazebench.report.words import HEALTH_PAGE
from gazebench.results.folder import Result

# The pictures' shared scales. What lies beyond one is drawn on its edge.
MAP_DEG = 60, 45
LANE_DEG, CLOSE_UP_DEG = 60, 15


def render(result: Result) -> dict[str, bytes]:
    """The page by its name, if the result is that of a health check."""
    if SKETCHES not in result.files:
        return {}
    source = Path(__file__).with_name(f"{HEALTH_PAGE}.jinja").read_text(encoding="utf-8")
    page = jinja2.Template(
        source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    ).render(
        datasets=result.json(SKETCHES),
        paths=_paths,
        on_map=_on_map,
        map_deg=MAP_DEG,
        lane_deg=LANE_DEG,
        close_up_deg=CLOSE_UP_DEG,
        close_up_ms=CLOSE_UP_MS,
        bins=BINS,
    )
    return {HEALTH_PAGE: page.encode()}


def _paths(sketch: dict[str, Any]) -> dict[str, str]:
    """SVG paths in the sketch's own units, which the page scales."""
    lost = enumerate(100 - percent for percent in sketch["tracked"])
    stretches = [list(rows) for _, rows in groupby(sketch["close_up"], lambda row: row[0])]
    return {
        "map": "".join(f"M{_on_map(yaw, pitch)}h0" for yaw, pitch in sketch["points"]),
        "yaw": _ranges(sketch["yaw"]),
        "pitch": _ranges(sketch["pitch"]),
        "lost": "".join(f"M{place} 0v{percent}" for place, percent in lost if percent >= 10),
        "close_yaw": "".join(_line((ms, yaw) for _, ms, yaw, _ in rows) for rows in stretches),
        "close_pitch": "".join(_line((ms, pitch) for _, ms, _, pitch in rows) for rows in stretches),
    }


def _on_map(yaw_deg: float, pitch_deg: float) -> str:
    return f"{_within(yaw_deg, MAP_DEG[0])} {_within(pitch_deg, MAP_DEG[1])}"


def _ranges(bins: list[list[int]]) -> str:
    """A bar from the lowest to the highest angle of each bin, long enough to show if the two are equal."""
    return "".join(
        f"M{place} {_within(low, LANE_DEG) - 1}V{_within(high, LANE_DEG) + 1}" for place, low, high in bins
    )


def _line(points: Iterable[tuple[int, int]]) -> str:
    return "M" + " ".join(f"{ms} {_within(tenths, 10 * CLOSE_UP_DEG)}" for ms, tenths in points) + "h0"


def _within(value: float, limit: int) -> int:
    return round(max(-limit, min(value, limit)))
