"""What a run prints. Users' text is never read as markup."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gazebench.results.folder import Result, run_name

MAX_ROWS = 50
SCORES = (  # metric, title, how to read it
    ("ind/bits", "Loss on {source}", "bits per token; lower is better"),
    ("ood/bits", "Loss on {target}", "the same model, never trained there"),
    ("regret/reference_bits", "{target}'s own model", "its loss on the same test data"),
    ("regret/raw", "Regret", "bits lost by not training on {target}"),
    ("regret/norm_unigram", "Regret, normalised", "above 1 is worse than a unigram"),
    ("ind/mse", "MSE on {source}", "in standardised units"),
    ("ood/mse", "MSE on {target}", "the same model, never trained there"),
    ("ind/r2", "R squared on {source}", "1 is perfect, 0 is the mean"),
    ("ood/r2", "R squared on {target}", "1 is perfect, 0 is the mean"),
    ("ood/degradation", "Degradation", "relative rise in perplexity or MSE"),
    ("motif/jaccard_2", "Motif overlap", "of the 50 commonest token pairs"),
    ("order/sensitivity", "Order sensitivity", "rise in perplexity when shuffled"),
    ("order/learning_gap", "Learning gap", "rise when trained on shuffled tokens"),
    ("probe/motion_ind_f1", "Motion probe", "macro-F1 on {source}"),
    ("probe/quadrant_ind_f1", "Quadrant probe", "macro-F1 on {source}"),
    ("probe/reversal_ind_f1", "Reversal probe", "macro-F1 on {source}"),
    ("probe/reading_ind_f1", "Reading probe", "macro-F1 on {source}"),
    ("forecast/ind_gain", "Forecast gain on {source}", "bits; compares across tokenizers"),
    ("forecast/ood_gain", "Forecast gain on {target}", "bits; higher is better"),
)
STREAM = (
    ("recordings", "Recordings"),
    ("minutes", "Minutes"),
    ("rate_hz", "Rate (Hz)"),
    ("events", "Events"),
    ("tokens", "Tokens"),
    ("tokens_per_s", "Tokens per second"),
    ("entropy", "Entropy (bits)"),
    ("zero_share", "Zero-token share"),
)
HEALTH = {
    "rate_hz": ("Hz", ".0f"),
    "duration_s": ("Seconds", ".0f"),
    "valid_share": ("Valid", ".0%"),
    "gaps": ("Gaps", ".0f"),
    "threshold_deg_s": ("deg/s", ".0f"),
    "events_per_s": ("Events/s", ".1f"),
}

console = Console(markup=False, highlight=False, emoji=False)


def say(text: str, style: str | None = None) -> None:
    console.print(_plain(text), style=style, soft_wrap=True)


def print_result(result: Result) -> None:
    say(f"\n{run_name(result.about, {})}", style="bold")
    trained = "ind/tokens" in result.metrics
    if not trained:
        _print_recordings(result)
    _print_streams(result, trained)
    if trained:
        _print_scores(result)
    for role, dataset in result.datasets.items():
        name = result.about[role]
        for note in dataset["notes"]:
            say(f"Note on {name}: {note}")
        for recording, reason in dataset["left_out"].items():
            say(f"Left out of {name}: {recording}: {reason}")
        if dropped := result.metrics[f"{role}/dropped_sequences"]:
            say(f"{dropped:,} short sequences of {name} were dropped (min_events).")
    for text in result.flags.values():
        say(f"Caution: {text}", style="yellow")


def _print_streams(result: Result, trained: bool) -> None:
    roles = list(result.datasets)
    rows = [
        [title, *(_number(result.metrics[f"{role}/{name}"], 2) for role in roles)] for name, title in STREAM
    ]
    if trained:
        datasets = result.datasets.values()
        rows.append(["Split by", *(one["unit"] for one in datasets)])
        for title, count in (("how many", "groups"), ("their tokens", "tokens")):
            cells = [" / ".join(f"{side[count]:,}" for side in one["sides"].values()) for one in datasets]
            rows.append([f"Train / val / test: {title}" if count == "groups" else f"  {title}", *cells])
    _print_table(["", *(f"{result.about[role]} ({role})" for role in roles)], rows)


def _print_scores(result: Result) -> None:
    rows = [
        [
            title.format(**result.about),
            _number(result.metrics[name], 3),
            result.nulls.get(name) or hint.format(**result.about),
        ]
        for name, title, hint in SCORES
        if name in result.metrics
    ]
    _print_table([f"On {result.about['scored']} data", "Value", ""], rows, left=(0, 2))
    if "target" in result.datasets and not result.datasets["target"]["sides"]["train"]["groups"]:
        people = [row for row in _rows(result, "per_person.csv") if row["measure"] == "ood"]
        cells = [[row["group"], f"{float(row['bits']):.3f}", f"{int(row['count']):,}"] for row in people]
        _print_table(
            [result.datasets["target"]["unit"].title(), "Bits", "Tokens"], cells, rest="per_person.csv"
        )


def _print_recordings(result: Result) -> None:
    for role in result.datasets:
        rows = [
            [
                row["recording"],
                *(format(float(row[key]), form) if row[key] else "-" for key, (_, form) in HEALTH.items()),
            ]
            for row in _rows(result, "recordings.csv")
            if row["role"] == role
        ]
        _print_table(
            [result.about[role], *(title for title, _ in HEALTH.values())], rows, rest="recordings.csv"
        )


def _print_table(
    header: list[str], rows: list[list[str]], left: Sequence[int] = (0,), rest: str = ""
) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(_plain(title), justify="left" if index in left else "right", overflow="fold")
    for row in rows[:MAX_ROWS]:
        table.add_row(*map(_plain, row))
    console.print(table)
    if len(rows) > MAX_ROWS:
        say(f"{len(rows) - MAX_ROWS} more are in {rest}.")


def _rows(result: Result, name: str) -> Iterable[dict[str, str]]:
    return csv.DictReader(io.StringIO(result.files[name].decode()))


def _number(value: float | None, digits: int) -> str:
    return "n/a" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.{digits}f}"


def _plain(text: str) -> Text:
    return Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text))  # a name cannot drive the terminal
