"""Settings ranked by forecast gain."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from gazebench.evaluation.bootstrap import MIN_GROUPS, paired_interval
from gazebench.report.measures import COLLAPSED
from gazebench.report.paired import method
from gazebench.report.pooling import Stat, Value, as_losses, pooled_sums, summarise
from gazebench.report.study import PAIR_AXES, REPEAT_AXES, Cell, Study, by_seed, describe, grouped, picked
from gazebench.report.table import Entry, Table, interval, number, shown

MAX_BOARDS, MAX_INTERVAL_ROWS = 12, 60
TASK_AXES = ("dataset.", "target.", "split.", "eval")  # they change the queries, so gains do not compare


class Score(NamedTuple):
    """One source model on one dataset."""

    cell: Cell
    domain: str

    def metric(self, pattern: str) -> str:
        return pattern.format(self.domain)


@dataclass
class Row:
    setting: str
    scores: dict[str, Score]  # by column

    def of(self, domain: str | None) -> list[Score]:
        return [score for score in self.scores.values() if domain in (None, score.domain)]

    def mean(self, pattern: str, domain: str | None = None) -> Stat:
        """Over datasets, then seeds. A seed that lacks a dataset is left out: it might lack the hardest."""
        if not (scores := self.of(domain)):
            return Stat(None, notes=("there is no such dataset",))
        metrics = [score.metric(pattern) for score in scores]
        seeds: list[Value] = []
        for values in zip(*(s.cell.values(m) for s, m in zip(scores, metrics, strict=True)), strict=True):
            reason = next((value for value in values if isinstance(value, str)), None)
            seeds.append(reason or statistics.fmean(map(float, values)))
        notes = [note for s, m in zip(scores, metrics, strict=True) for note in s.cell.stat(m).notes]
        return summarise(seeds, scores[0].cell.population, (n for n in notes if n.startswith("some folds")))

    @cached_property
    def gain(self) -> Stat:
        return self.mean("forecast/{}_gain")

    @cached_property
    def raw_gain(self) -> Stat:
        return self.mean("forecast/{}_raw_gain")

    @property
    def share(self) -> Entry:
        if self.gain.mean is None or self.raw_gain.mean is None:
            return shown(self.gain)
        if self.raw_gain.mean <= 0:
            return Entry("NA", ("the raw samples have no gain",))
        return Entry(number(100 * self.gain.mean / self.raw_gain.mean, 0) + "%", self.gain.notes)


class Board(NamedTuple):
    title: str
    rows: list[Row]  # the best first
    unscored: list[str]  # datasets that no setting has a gain on
    several_sources: bool


def boards(study: Study) -> list[Board]:
    """One for each source, after one over all of them where there are several."""
    if "forecast/ind_gain" not in study.measured:
        return []
    task_axes = {axis for axis in study.sweep.axes if axis.startswith(TASK_AXES) and axis not in REPEAT_AXES}
    if "variant" in study.sweep.axes and not study.sets_tokenizer("variant"):
        task_axes.add("variant")
    found = []
    for task, cells in grouped(study.cells, lambda cell: picked(cell.params, task_axes.__contains__)).items():
        sources = grouped(cells, _source)
        parts = ({"all sources": cells} if len(sources) > 1 else {}) | sources
        for name, some in parts.items():
            title = name + f", {describe(task)}" * bool(task)
            found.append(_board(title, some, task_axes, several_sources=some is cells))
    return [board for board in found if board.rows]


def _source(cell: Cell) -> str:
    is_copy = cell.about["source"] == cell.about["target"] and cell.params.get("direction") == "reverse"
    return cell.about["source"] + " (reverse)" * is_copy


def _target_is_source(cell: Cell) -> bool:
    """Then its gain on the target is the source's own again."""
    result = cell.finished[0].result if cell.finished else None
    data = result.provenance["data"] if result else {"source": "unknown"}
    same_events = cell.about["event_interface"] == cell.about["target_event_interface"]
    return same_events and data["source"] == data.get("target")


def _board(title: str, cells: list[Cell], task_axes: set[str], several_sources: bool) -> Board:
    rows, copies = [], {cell.pair for cell in cells if _target_is_source(cell)}
    for params, some in grouped(cells, lambda c: picked(c.params, lambda a: a not in PAIR_AXES)).items():
        scores = {}
        for source, own in grouped(some, _source).items():
            # Every target's job repeats the source's own score, so any one of them fills a seed and fold.
            repeats = grouped((job for cell in own for job in cell.jobs), lambda job: job.repeat).values()
            jobs = [job for same in repeats for job in [one for one in same if one.result] or same[:1]]
            scores[f"{source} (source)"] = Score(replace(own[0], seeds=by_seed(jobs), _stats={}), "ind")
            for cell in own:
                if cell.about["target"] and cell.pair not in copies:
                    plain = not several_sources and cell.pair.endswith(cell.about["target"])
                    scores[cell.about["target"] if plain else cell.pair] = Score(cell, "ood")
        name = describe(one for one in params if one[0] not in task_axes) or some[0].about["tokenizer"]
        rows.append(Row(name, scores))
    scored = {
        column
        for row in rows
        for column, score in row.scores.items()
        if score.cell.stat(score.metric("forecast/{}_gain")).mean is not None
    }
    unscored = list(dict.fromkeys(column for row in rows for column in row.scores if column not in scored))
    rows = [Row(row.setting, {c: s for c, s in row.scores.items() if c in scored}) for row in rows if scored]
    rows.sort(key=lambda row: (row.gain.mean is None, -(row.gain.mean or 0)))
    return Board(title, rows, unscored, several_sources)


def _dataset_gain(score: Score, nested: bool, with_interval: bool) -> Entry:
    stat = score.cell.stat(score.metric("forecast/{}_gain"))
    if stat.mean is None or not with_interval:
        return shown(replace(stat, std=None))
    seeds = [sums for folds in score.cell.seeds if (sums := pooled_sums(folds, f"{score.domain}_gain"))]
    if len({group for sums in seeds for group, _ in sums}) < MIN_GROUPS:
        return Entry(number(stat.mean), (*stat.notes, f"under {MIN_GROUPS} test groups, so no interval"))
    bits = paired_interval(as_losses(seeds, by_recording=nested), nested=nested)
    return Entry(f"{number(stat.mean)} {interval(bits.low, bits.high)}", stat.notes)


def board_tables(study: Study, found: list[Board]) -> Iterator[Table]:
    for index, board in enumerate(found[:MAX_BOARDS]):
        suffix = f"_{index + 1}" * bool(index)
        columns = [] if board.several_sources else list(board.rows[0].scores)
        caption = "Bits per query, averaged over the datasets; a source's own counts once. Higher is better."
        caption += f" {method(study)}" * bool(columns)
        caption += f" Rows after the first {MAX_INTERVAL_ROWS} have none." * (
            bool(columns) and len(board.rows) > MAX_INTERVAL_ROWS
        )
        caption += f" No setting has a gain on {', '.join(board.unscored)}." * bool(board.unscored)
        caption += f" Only the first {MAX_BOARDS} of {len(found)} rankings are made." * (
            len(found) > MAX_BOARDS
        )
        header = ["Rank", "Setting", "Mean gain", *columns, "Raw samples", "Share of raw"]
        gains = Table(f"leaderboard{suffix}", f"Forecast gain, trained on {board.title}", caption, header)
        header = [
            "Setting",
            "Feature and interface",
            "Gain from age alone",
            "Median age (ms)",
            "Tokens/s",
            "Bits/s",
        ]
        costs = Table(
            f"leaderboard_costs{suffix}",
            f"Delay, rate and distortion, trained on {board.title}",
            "Age is averaged over the datasets, and regret over the targets. Rates and distortion are the "
            "source's. Distortion only compares quantizers of one feature and interface.",
            [*header, "Regret (bits/token)", "RMS distortion (°)"],
        )
        for place, row in enumerate(board.rows):
            name = Entry(row.setting, (COLLAPSED,) * any(score.cell.collapsed for score in row.of(None)))
            each = [_dataset_gain(row.scores[c], study.nested, place < MAX_INTERVAL_ROWS) for c in columns]
            rank = "" if row.gain.mean is None else str(place + 1)
            gains.add([rank, name, shown(row.gain), *each, shown(row.raw_gain), row.share])
            costs.add(
                [
                    name,
                    ", ".join(sorted({encoded_feature(s.cell)[0] for s in row.of(None) if s.cell.finished})),
                    shown(row.mean("forecast/{}_age_gain")),
                    shown(replace(row.mean("forecast/{}_age_ms"), std=None), 0),
                    shown(replace(row.mean("source/tokens_per_s", "ind"), std=None), 1),
                    shown(row.mean("ind/bits_per_s", "ind"), 1),
                    shown(row.mean("regret/raw", "ood")),
                    shown(row.mean("distortion/ind_rms_deg", "ind"), 2),
                ]
            )
        best = board.rows[0]
        raw = [best.scores[c].cell.stat(best.scores[c].metric("forecast/{}_raw_gain")) for c in columns]
        each = [shown(replace(stat, std=None)) for stat in raw]
        gains.add(["", "raw samples", shown(best.raw_gain), *each, "", ""], strong=True)
        yield from (gains, costs)


def encoded_feature(cell: Cell) -> tuple[str, str]:
    """The name of what a tokenizer quantizes, and all that defines it."""
    result = cell.finished[0].result
    assert result
    saved = result.json("tokenizer.json")
    feature = saved["channels"][-1]["feature"]
    # The zero token is a way to quantize: it leaves the feature as it is.
    settings: dict[str, Any] = {k: v for k, v in feature["settings"].items() if not k.startswith("zero_")}
    stride = f" {settings['delta_stride_ms']:g} ms" if "delta_stride_ms" in settings else ""
    name = f"{feature['class'].rpartition('.')[2]}{stride} on {cell.about['event_interface']}"
    return name, repr([feature["class"], settings, saved["interface"], cell.params.get("min_events")])
