"""A sweep's jobs, grouped into the cells that tables and figures show."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from gazebench.report.jobs import Job
from gazebench.report.pooling import Stat, Value, over_folds, summarise
from gazebench.results.sweeps import Sweep

REPEAT_AXES = ("seed", "split.fold")
PAIR_AXES = ("dataset", "target", "direction")
STRIDE, CONTEXT = "tokenizer.delta_stride_ms", "model.context_len"
LABELS = {"tokenizer": "{}", "variant": "{}", STRIDE: "stride {} ms", CONTEXT: "context {}"}
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def picked(params: dict[str, str], keep: Callable[[str], bool]) -> tuple[tuple[str, str], ...]:
    return tuple((axis, value) for axis, value in params.items() if keep(axis))


def describe(params: Iterable[tuple[str, str]]) -> str:
    """Such as `ang_delta, stride 80 ms, grid=[12,9]`."""
    return ", ".join(
        LABELS[axis].format(value) if axis in LABELS else f"{re.sub('^tokenizer[./]', '', axis)}={value}"
        for axis, value in params
    )


def caveats(abouts: list[dict[str, Any]]) -> list[str]:
    """What every figure and table of these results must say."""
    found = {
        "simulated data": [about["simulated"] for about in abouts],
        "scored on validation data": [about["scored"] == "validation" for about in abouts],
    }
    return [("partly " * (not all(holds)) + text).capitalize() for text, holds in found.items() if any(holds)]


@dataclass(eq=False)
class Cell:
    """One setting on one pair of datasets, over seeds and folds."""

    setting: str
    pair: str
    seeds: list[list[Job]]  # the folds of each seed; in a cell of both directions, of each direction's seeds
    population: bool
    directions: tuple["Cell", ...] = ()  # the two that it pools, if any
    _stats: dict[str, Stat] = field(default_factory=dict)

    @property
    def jobs(self) -> list[Job]:
        return [job for folds in self.seeds for job in folds]

    @property
    def finished(self) -> list[Job]:
        return [job for job in self.jobs if job.result]

    @property
    def about(self) -> dict[str, Any]:
        return self.seeds[0][0].about

    @property
    def params(self) -> dict[str, str]:
        return dict(picked(self.seeds[0][0].params, lambda axis: axis not in REPEAT_AXES))

    @property
    def tokens_setting(self) -> str:
        """The setting without the model's part, which leaves the tokens as they are."""
        return _setting(self.seeds[0][0], ("model", "trainer"))

    @property
    def continuous(self) -> bool:
        return not self.about["vocab_size"]

    @property
    def collapsed(self) -> bool:
        return any(map(has_collapsed, self.jobs))

    def values(self, metric: str) -> list[Value]:
        return [over_folds(folds, metric)[0] for folds in self.seeds]

    def stat(self, metric: str) -> Stat:
        if self.directions:
            # Or the pooled value would be one direction's under another name.
            stats = [cell.stat(metric) for cell in self.directions]
            if absent := [stat for stat in stats if stat.mean is None]:
                return absent[0] if len(absent) == 2 else Stat(None, notes=("one direction has no value",))
        if metric not in self._stats:
            values, notes = zip(*(over_folds(folds, metric) for folds in self.seeds), strict=True)
            self._stats[metric] = summarise(values, self.population, (n for some in notes for n in some))
        return self._stats[metric]


def _setting(job: Job, without: tuple[str, ...] = ()) -> str:
    params = picked(job.params, lambda a: a not in REPEAT_AXES + PAIR_AXES and not a.startswith(without))
    return describe(sorted(params, key=lambda item: item[0] != "tokenizer")) or job.about["tokenizer"]


def has_collapsed(job: Job) -> bool:
    return bool(job.result and any(name.endswith("collapsed") for name in job.result.flags))


def by_seed(jobs: Iterable[Job]) -> list[list[Job]]:
    seeds = grouped(jobs, lambda job: job.about["seed"])
    return [seeds[seed] for seed in sorted(seeds)]


def _surroundings(job: Job) -> dict[str, Any]:
    varying = ("tokenizer", "codebook_dataset", "variant", "seed")
    config = {key: value for key, value in job.config.items() if key not in varying}
    return config | {"split": config.get("split", {}) | {"fold": None}}


class Stream(NamedTuple):
    """One dataset under one setting."""

    cell: Cell
    role: str
    label: str

    def stat(self, name: str) -> Stat:
        return self.cell.stat(f"{self.role}/{name}")


class Study:
    def __init__(self, sweep: Sweep, jobs: list[Job]) -> None:
        self.sweep, self.jobs = sweep, jobs
        self.population = bool(sweep.report.get("population_std"))
        self.nested = sweep.report.get("bootstrap") == "nested"
        self.caveats = caveats([job.about for job in jobs])
        self.domain = "ood" if any(job.about["target"] for job in jobs) else "ind"  # what figures lead with
        self.measured = {name for job in jobs if job.result for name in job.result.metrics}
        groups = grouped(jobs, lambda job: picked(job.params, lambda axis: axis not in REPEAT_AXES))
        self.cells = [
            Cell(_setting(some[0]), self._pair(some[0], "→"), by_seed(some), self.population)
            for some in groups.values()
        ]
        # A dataset against its own copy, say, has one name for both directions.
        for twins in grouped(self.cells, lambda cell: (cell.setting, cell.pair)).values():
            for cell in twins if len(twins) > 1 else []:
                cell.pair += f" ({describe(picked(cell.params, PAIR_AXES.__contains__))})"
        settings = grouped(self.cells, lambda cell: cell.setting).values()
        self.rows = [cell for cells in settings for cell in self._with_both_directions(cells)]

    def sets_tokenizer(self, axis: str) -> bool:
        """Whether an axis changes the tokenizer and nothing else."""
        if axis != "variant":
            return axis.startswith("tokenizer")
        jobs = [cell.finished[0] for cell in self.cells if cell.finished]
        families = grouped(jobs, lambda job: picked(job.params, lambda one: one not in (axis, *REPEAT_AXES)))
        return all(_surroundings(job) == _surroundings(some[0]) for some in families.values() for job in some)

    def streams(self, names: Sequence[str] = ()) -> list[Stream]:
        """Each setting's stream of each dataset, as the source where it is one.

        Other streams of that dataset, as under another codebook, follow where they differ in `names`.
        """
        streams = []
        for cells in grouped(self.cells, lambda cell: cell.setting).values():
            seen: dict[str, set[tuple[float | None, ...]]] = {}
            for role, cell in ((role, cell) for role in ("source", "target") for cell in cells):
                if not (cell.finished and (name := cell.about[role])):
                    continue
                name += " as target" * (role == "target" and name == cell.about["source"])
                means = (cell.stat(f"{role}/{one}").mean for one in names)
                values = tuple(mean and round(mean, 9) for mean in means)
                if values not in (known := seen.setdefault(name, set())):
                    label = f"{name} ({cell.pair})" if known else name
                    streams.append(Stream(cell, role, label))
                    known.add(values)
        return streams

    def _pair(self, job: Job, arrow: str) -> str:
        label = f" {arrow} ".join(filter(None, [job.about["source"], job.about["target"]]))
        return label + " (simulated)" * (job.about["simulated"] and "Simulated data" not in self.caveats)

    def _with_both_directions(self, cells: list[Cell]) -> Iterable[Cell]:
        def datasets(cell: Cell) -> Hashable:
            if "direction" in self.sweep.axes:
                return picked(cell.params, lambda axis: axis != "direction")
            return frozenset([cell.about["source"], cell.about["target"]])

        for ways in grouped(cells, datasets).values():
            yield from ways
            if len(ways) == 2 and ways[0].about["source"] == ways[1].about["target"]:
                pair = self._pair(ways[0].jobs[0], "↔")
                yield Cell(ways[0].setting, pair, ways[0].seeds + ways[1].seeds, self.population, (*ways,))
