"""What may mislead in a row: its jobs' flags, and people whom no fold tested."""

import re
from collections.abc import Iterable

from gazebench.evaluation.metric import Metric
from gazebench.report.study import Row, grouped, unique

NUMBER = re.compile(r"(?<![\w.-])(\d+(?:\.\d+)?)(?![\w-])")
LISTED = 6


def span(numbers: Iterable[object]) -> str:
    ordered = sorted(map(str, numbers), key=float)
    return ordered[0] if ordered[0] == ordered[-1] else f"{ordered[0]} to {ordered[-1]}"


def listed(names: Iterable[str], word: str = "and") -> str:
    *most, last = distinct = unique(names)
    if len(distinct) > LISTED + 1:
        most, last = most[:LISTED], f"{len(distinct) - LISTED} more"
    separator = "; " if any("," in name for name in most) else ", "
    return f"{separator.join(most)} {word} {last}" if most else last


def wording(message: str) -> tuple[str, ...]:
    return tuple(NUMBER.split(message)[::2])


def merged(messages: Iterable[str]) -> tuple[str, ...]:
    """Messages that differ only in their numbers become one, with ranges."""
    texts = []
    for alike in grouped(unique(messages), wording).values():
        pieces = enumerate(zip(*map(NUMBER.split, alike), strict=True))
        texts.append("".join(span(piece) if index % 2 else piece[0] for index, piece in pieces))
    return tuple(texts)


def flags(rows: Iterable[Row], prefix: str = "", no_verdict: bool = False) -> tuple[str, ...]:
    """The messages of the flags that start with `prefix`, or of those that forbid a verdict."""
    found = []
    for row in rows:
        for condition in row.condition.directions or [row.condition]:
            for name, texts in condition.flags.items():
                is_wanted = name in condition.no_verdict or not no_verdict
                if is_wanted and name.startswith(prefix) and row.concerns(name):
                    some = "" if len(texts) == len(condition.finished) else "In some seeds or folds: "
                    found += [some + text for text in merged(texts)]
    return unique(found)


def untested(row: Row, metric: Metric) -> tuple[str, ...]:
    """Says so where the folds that ran leave people out, and more folds would test them."""
    condition, name = row.condition, row.name(metric)
    if condition.directions:
        return unique(
            text for way in condition.directions for text in untested(row._replace(condition=way), metric)
        )
    folds = {job.repeat[1]: job.result for job in condition.jobs if job.result}.values()
    people = {
        (score.dataset, score.person) for fold in folds for score in fold.scores.sums(name) if score.person
    }
    if not people or len(folds) == condition.about["folds"]:
        return ()
    role = row.role or metric.role or "source"
    datasets = [fold.datasets[role] for fold in folds]
    # A measure with folds of its own scores more people than the split holds out.
    held_out = sum(dataset["sides"][condition.about["scored"]]["groups"] for dataset in datasets)
    everyone, unit = datasets[0]["people"], datasets[0]["unit"]
    if len(people) > held_out or len(people) >= everyone or not datasets[0]["sides"]["train"]["groups"]:
        return ()
    tested = f"{len(people)} of the {everyone} {unit}s of {condition.about[role]}"
    return (f"The folds tested only {tested}; split.fold=all tests them all.",)
