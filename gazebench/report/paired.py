"""Paired differences in regret between tokenizers."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from gazebench.evaluation.bootstrap import MIN_GROUPS, Interval, paired_interval
from gazebench.report.jobs import Job, Sums
from gazebench.report.pooling import as_losses, pooled_sums
from gazebench.report.study import Cell, Study, by_seed, grouped, has_collapsed, picked
from gazebench.report.table import MINUS, Entry, Table, interval, number

MAX_COMPARISONS = 500
NESTED = "the paper's nested bootstrap of seeds, then recordings, whose intervals are too narrow"


class Difference(NamedTuple):
    first: Cell
    second: Cell
    main: bool  # `first` is the first tokenizer of the sweep
    bits: Interval | None = None
    seeds: int = 0
    groups: int = 0
    withheld: str | None = None  # why there is no verdict
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """Such as `ang_delta - vq_delta, context 8`: what the two share is said once."""
        first, second = (cell.setting.split(", ") for cell in (self.first, self.second))
        shared = [part for part in first if part in second]
        own = (", ".join(part for part in parts if part not in shared) for parts in (first, second))
        return ", ".join([f" {MINUS} ".join(own), *shared])

    def swapped(self) -> "Difference":
        bits = self.bits and Interval(-self.bits.estimate, -self.bits.high, -self.bits.low)
        return self._replace(first=self.second, second=self.first, bits=bits)

    @property
    def verdict(self) -> str:
        if self.withheld or self.bits is None:
            return f"no verdict: {self.withheld}"
        if self.bits.low <= 0 <= self.bits.high:
            return "inconclusive"
        return f"{(self.first if self.bits.high < 0 else self.second).setting} has lower regret"

    def entry(self) -> Entry:
        if self.bits is None:
            return Entry("missing")
        # So few groups give an interval that is far too narrow, and with one it has no width.
        span = f" {interval(self.bits.low, self.bits.high)}" * (self.groups >= MIN_GROUPS)
        return Entry(number(self.bits.estimate) + span, self.notes)


def comparable(study: Study) -> list[tuple[Cell, Cell, bool]]:
    """Cells that differ in the tokenizer alone, those against the first tokenizer first."""
    axes = {axis for axis in study.sweep.axes if study.sets_tokenizer(axis)}
    cells = [
        cell
        for cell in study.cells
        if cell.about["target"] and not cell.continuous and (not cell.finished or _with_regret(cell))
    ]
    families = grouped(cells, lambda cell: picked(cell.params, lambda axis: axis not in axes)).values()
    pairs = [(a, b, a is family[0]) for family in families for a, b in itertools.combinations(family, 2)]
    return sorted(pairs, key=lambda pair: not pair[2]) if any(map(_with_regret, cells)) else []


def compare(first: Cell, second: Cell, main: bool, nested: bool) -> Difference:
    sides = [_with_regret(cell) for cell in (first, second)]
    shared = [[job for key, job in side.items() if key in sides[0] and key in sides[1]] for side in sides]
    regrets = [[_regret(folds) for folds in by_seed(jobs)] for jobs in shared]
    matched = [
        ({key: a[key] for key in a if key in b}, {key: b[key] for key in a if key in b})
        for a, b in zip(*regrets, strict=True)
        if a.keys() & b.keys()
    ]
    if not matched:
        return Difference(
            first, second, main, withheld="no recording was scored by both in one seed and fold"
        )
    notes = []
    if len(shared[0]) < len(first.jobs):
        notes.append(f"from the {len(shared[0])} of {len(first.jobs)} seeds and folds that both finished")
    if any(a.keys() != b.keys() for a, b in zip(*regrets, strict=True)):
        notes.append("from the recordings that both have tokens for")
    groups = len({group for sums, _ in matched for group, _ in sums})
    reasons = [f"under {MIN_GROUPS} test groups"] * (groups < MIN_GROUPS)
    reasons += ["a stream has collapsed"] * any(map(has_collapsed, shared[0] + shared[1]))
    losses = (as_losses(side, by_recording=nested) for side in zip(*matched, strict=True))
    bits = paired_interval(*losses, nested=nested)
    return Difference(first, second, main, bits, len(matched), groups, "; ".join(reasons) or None, (*notes,))


def _with_regret(cell: Cell) -> dict[tuple[int, int], Job]:
    return {
        job.repeat: job
        for job in cell.jobs
        if job.result and job.result.metrics.get("regret/raw") is not None
    }


def _regret(folds: list[Job]) -> Sums:
    source, reference = pooled_sums(folds, "ood"), pooled_sums(folds, "reference")
    return {key: (total - reference[key][0], count) for key, (total, count) in source.items()}


def differences(study: Study) -> list[Difference]:
    return [compare(*pair, study.nested) for pair in comparable(study)[:MAX_COMPARISONS]]


def method(study: Study) -> str:
    return f"95% intervals from {NESTED if study.nested else 'a bootstrap of seeds and test groups'}."


def paired_tables(study: Study, found: list[Difference]) -> Iterator[Table]:
    header = ["A", "B", "Transfer", "Verdict", f"Regret of A {MINUS} B (bits/token)", "Seeds", "Test groups"]
    caption = f"{method(study)} They are not corrected for the number of comparisons."
    if (total := len(comparable(study))) > len(found):
        caption += f" Only the first {len(found)} of {total:,} comparisons are made."
    main = Table("paired", "Paired regret differences", caption, header, labels=4)
    rest = Table("paired_others", "Paired regret differences, other pairs", caption, header, 4, folded=True)
    for one in found:
        names = [one.first.setting, one.second.setting, one.first.pair, one.verdict]
        (main if one.main else rest).add([*names, one.entry(), str(one.seeds), str(one.groups)])
    yield from (main, rest)
