"""What a run or a sweep prints. Users' text is never read as markup."""

import csv
import io
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gazebench.evaluation.metric import DOMAINS
from gazebench.evaluation.scores import ratio
from gazebench.report import Report
from gazebench.report.answer import Answer, verdicts
from gazebench.report.jobs import SweepJob
from gazebench.report.ranking import rankings
from gazebench.report.study import Row, Study, is_of_stream
from gazebench.report.words import MINUS, grouped, heading, number, terms, unique
from gazebench.results.folder import Result, run_name
from gazebench.results.sweeps import Sweep

MAX_ROWS, MAX_FAULTS = 50, 20
NAME_CHARACTERS = 36  # longer names of rows may wrap
RECORDINGS = {  # columns of recordings.csv
    "rate_hz": ("Hz", ".0f"),
    "duration_s": ("Seconds", ".0f"),
    "valid_share": ("Valid", ".0%"),
    "gaps": ("Gaps", ".0f"),
    "threshold_deg_s": ("I-VT\ndeg/s", ".0f"),
    "events_per_s": ("Events/s", ".1f"),
}

console = Console(markup=False, highlight=False, emoji=False)


def say(text: str, style: str | None = None) -> None:
    console.print(_plain(text), style=style, soft_wrap=True)


def print_report(report: Report) -> None:
    for title, header, rows in report.summary["tables"]:
        say(f"\n{title}", style="bold")
        texts = [
            [f"{name} *" if marks else name, *(text for text, _ in rest)] for (name, marks), *rest in rows
        ]
        widths = [max(map(len, [*head.split(), *own])) for head, *own in zip(header, *texts, strict=True)]
        parts = [[0]]  # the columns of each table that fits the terminal
        for index in range(1, len(header)):
            if parts[-1][1:] and sum(widths[own] + 2 for own in [*parts[-1], index]) > console.width:
                parts.append([0])
            parts[-1].append(index)
        for part in parts:
            kept = [[row[index] for index in part] for row in texts if any(row[index] for index in part[1:])]
            print_table([textwrap.fill(header[at], widths[at]) for at in part], kept, rest="the report")
    if any(row[0][1] for *_, rows in report.summary["tables"] for row in rows):
        say("* It has a caveat. The report gives them all.")
    _print_answer(Answer(*report.summary["answer"]))
    print_beside(report.beside)
    say(f"Report: {report.page}")


def print_beside(beside: dict[str, str]) -> None:
    for name, used in beside.items():
        say(f"{name} is not as gazebench wrote it, so it was kept. The new one is {used}.", style="yellow")


def print_result(result: Result) -> None:
    say(f"\n{run_name(result.about, {})}", style="bold")
    study = Study(Sweep("", "", "...", [], {}, []), [SweepJob(Path(), {}, result.about, result)])
    if not study.jobs[0].has_model:
        _print_recordings(result)
    _print_metrics(study, result)
    if study.jobs[0].has_model:
        _print_split(result)
    else:
        _print_faults(result)
    for role, dataset in result.datasets.items():
        for note in dataset["notes"]:
            say(f"Note on {result.about[role]}: {note}")
        for recording, reason in dataset["left_out"].items():
            say(f"Left out of {result.about[role]}: {recording}: {reason}")
    ranked = [ranking for ranking in rankings(study) if ranking.ranked]
    untested = unique(text for ranking in ranked for text in ranking.swept[0].untested)
    _print_answer(Answer(list(verdicts(ranked)), [*result.flags.values(), *untested], {}))


def _print_answer(found: Answer) -> None:
    for text in found.cautions:
        say(f"Caution: {text}", style="yellow")
    for headline, grounds in found.verdicts:
        say(f"\n{grounds}")
        if headline:
            say(headline, style="bold")
    for purpose, command in found.commands.items():
        say(f"\n{purpose}:\n    {command}")
    say("")


def _print_metrics(study: Study, result: Result) -> None:
    """A table for each one declared, with a column for each dataset that it has values on."""
    (condition,), sources = study.conditions, result.about["sources"]
    datasets = [
        Row(condition, f"{result.about[role]} ({role})", role) for role in DOMAINS if result.about[role]
    ]
    datasets[1:1] = [Row(condition, name, "source", name) for name in sources if len(sources) > 1]
    # Baselines of details are left to the files, like those details.
    printed = study.families(
        lambda own: study.read_against(own).kind not in ("detail", "matrix") and not own.point
    )
    for title, metrics in grouped(printed, lambda metric: metric.table.partition(":")[0]).items():
        means = {row.label: [row.mean(metric) for metric in metrics] for row in datasets}
        kept = {label: own for label, own in means.items() if any(entry.value is not None for entry in own)}
        rows = {
            metric: [heading(metric), *(entry.text for entry in entries)]
            for metric, *entries in zip(metrics, *kept.values(), strict=True)
            if any(entry.value is not None for entry in entries)
        }
        explained = terms(metric for metric in rows if not is_of_stream(metric))
        absent = {  # the first metric that each reason concerns
            note: metric.title
            for column in means.values()
            for metric, entry in reversed([*zip(metrics, column, strict=True)])
            for note in entry.notes
        }
        notes = [f"{term}: {text}" for term, text in explained.items()]
        notes += [f"No value for {term}: {reason}." for reason, term in absent.items()]
        print_table([title, *kept], list(rows.values()), notes=notes)


def _print_split(result: Result) -> None:
    header, rows = ["Train / validation / test", "Split by", "How many", "Their tokens"], []
    for role, dataset in result.datasets.items():
        sizes = (
            " / ".join(f"{side[key]:,}" for side in dataset["sides"].values()) for key in ("groups", "tokens")
        )
        rows.append([f"{result.about[role]} ({role})", dataset["unit"], *sizes])
    print_table(header, rows)
    if "target" in result.datasets and not result.datasets["target"]["sides"]["train"]["groups"]:
        losses = (own for own in result.declared.values() if own.loss and own.role == "target")
        if metric := next((own for own in losses if result.scores.sums(own.name)), None):
            people = grouped(result.scores.sums(metric.name), lambda score: str(score.person)).items()
            rows = [[name, number(ratio(own)), f"{sum(s.count for s in own):,.0f}"] for name, own in people]
            header = [result.datasets["target"]["unit"].title(), heading(metric), "Tokens"]
            print_table(header, rows, rest="per_person.csv")


def _worst_first(result: Result) -> list[dict[str, str]]:
    recordings = list(csv.DictReader(io.StringIO(result.files["recordings.csv"].decode())))
    for row in recordings:  # without the apostrophe that guards a spreadsheet, so that an id can be pasted
        row["recording"] = re.sub(r"^'(?=\s*[=+\-@])", "", row["recording"])
    return sorted(recordings, key=lambda row: (row["role"], -float(row.get("severity", 0))))


def _print_faults(result: Result) -> None:
    faulty = [row for row in _worst_first(result) if row.get("fault")]
    for row in faulty[:MAX_FAULTS]:
        say(f"Looks faulty in {row['dataset']}: {row['recording']}: {row['fault']}.")
    if len(faulty) > MAX_FAULTS:
        say(f"{len(faulty) - MAX_FAULTS} more look faulty; see recordings.csv.")


def _print_recordings(result: Result) -> None:
    for (_, dataset), own in grouped(_worst_first(result), lambda row: (row["role"], row["dataset"])).items():
        rows = [
            [row["recording"], *(_formatted(row[key], RECORDINGS[key][1]) for key in RECORDINGS)]
            for row in own
        ]
        header = [f"{dataset}, worst first", *(title for title, _ in RECORDINGS.values())]
        print_table(header, rows, rest="recordings.csv")


def _formatted(text: str, form: str) -> str:
    return format(float(text), form) if text else "-"


def print_table(header: list[str], rows: list[list[str]], notes: Sequence[str] = (), rest: str = "") -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(_plain(title), justify="right" if index else "left", overflow="fold")
    table.columns[0].no_wrap = all(len(row[0]) <= NAME_CHARACTERS for row in rows)
    for row in rows[:MAX_ROWS]:
        table.add_row(*map(_plain, row))
    console.print(table if rows else _plain(header[0]))
    for note in notes:
        say(note, style="dim")
    say(f"{len(rows) - MAX_ROWS} more are in {rest}.\n" if len(rows) > MAX_ROWS else "")


def _plain(text: str) -> Text:
    # A name cannot drive the terminal.
    return Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text.replace(MINUS, "-")))
