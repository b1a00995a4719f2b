"""Numbers, names and lists as a report spells them."""

import re
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from gazebench.evaluation.metric import Metric

PAGE, HEALTH_PAGE = "report.html", "health.html"
MINUS = "\N{MINUS SIGN}"
NUMBER = re.compile(r"(?<![\w.-])(\d+(?:\.\d+)?)(?![\w-])")
LISTED = 6
STRIDE, CONTEXT = "tokenizer.delta_stride_ms", "model.context_len"
LABELS = {"tokenizer": "{}", "model": "{}", "variant": "{}", STRIDE: "stride {} ms", CONTEXT: "context {}"}
ALPHABETS = "Values per token do not rank settings whose tokens differ."


class Entry(NamedTuple):
    """What a table prints in one place, and a chart draws."""

    text: str = ""
    notes: tuple[str, ...] = ()  # why there is no value, or what may mislead in it
    value: float | None = None
    bar: tuple[float, float] | None = None  # the ends of its deviation or interval


def grouped[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def unique[K: Hashable](items: Iterable[K]) -> tuple[K, ...]:
    return tuple(dict.fromkeys(items))


def number(value: float, digits: int = 3) -> str:
    return f"{value:z,.{digits}f}".replace("-", MINUS)


def heading(metric: Metric, with_role: bool = False) -> str:
    title = f"{metric.title} on {metric.role}" if with_role and metric.family else metric.title
    return f"{title} ({metric.unit})" if metric.unit else title


def terms(metrics: Iterable[Metric]) -> dict[str, str]:
    """Titles with one meaning are explained together."""
    meanings = grouped((metric for metric in metrics if metric.meaning), lambda metric: metric.meaning)
    return {", ".join(unique(metric.title for metric in same)): text for text, same in meanings.items()}


def span(numbers: Iterable[object]) -> str:
    ordered = sorted(map(str, numbers), key=float)
    return " to ".join(unique([ordered[0], ordered[-1]]))


def listed(names: Iterable[str], word: str = "and") -> str:
    *most, last = distinct = unique(names)
    if len(distinct) > LISTED + 1:
        most, last = most[:LISTED], f"{len(distinct) - LISTED} more"
    separator = "; " if any("," in name for name in most) else ", "
    return f"{separator.join(most)} {word} {last}" if most else last


def merged(messages: Iterable[str]) -> dict[str, str]:
    """Each message, to one with ranges that stands for all that differ from it only in their numbers."""
    texts: dict[str, str] = {}
    for alike in grouped(unique(messages), lambda text: tuple(NUMBER.split(text)[::2])).values():
        pieces = enumerate(zip(*map(NUMBER.split, alike), strict=True))
        texts |= dict.fromkeys(alike, "".join(span(own) if index % 2 else own[0] for index, own in pieces))
    return texts


def describe(params: dict[str, str]) -> str:
    """Such as `ang_delta, stride 80 ms, grid=[12,9]`. Numbers that a search drew are rounded."""
    labels = []
    for axis, value in sorted(params.items(), key=lambda param: param[0] != "tokenizer"):
        value = re.sub(r"^-?\d+\.\d{10,}(e-?\d+)?$", lambda drawn: f"{float(drawn[0]):.6g}", value)
        labels.append(LABELS.get(axis, re.sub("^tokenizer[./]", "", axis) + "={}").format(value))
    return ", ".join(labels)
