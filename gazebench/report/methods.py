"""A methods paragraph from the settings that ran, and the references that it cites."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from gazebench.report.jobs import flat
from gazebench.report.study import PAIR_AXES, REPEAT_AXES, Study
from gazebench.report.table import to_latex
from gazebench.report.words import grouped, listed, span, unique
from gazebench.results.privacy import WITHHELD, is_private, spelt

PAPER = """@misc{motion_tokenization,
  key   = {Motion-Based Tokenization},
  title = {Motion-Based Tokenization for Cross-Dataset Egocentric Gaze Modeling}
}"""
SHIFTS = ("resample_hz", "noise_deg", "rotate_deg")
UNSAID = ("name", "kind", "detector", "events", "threads", "accelerator", "callbacks")
SPELT_OUT = 4  # parts of one kind, or values of one setting


def references(study: Study) -> str:
    summaries = (summary for result in study.results for summary in result.datasets.values())
    entries = unique(text.strip() for summary in summaries for text in summary["citations"])
    return "\n\n".join([PAPER, *entries]) + "\n"


def latex(paragraph: str) -> str:
    parts = enumerate(re.split(r" \[@([\w:.,-]+)\]", paragraph))
    return "".join(rf"~\cite{{{part}}}" if index % 2 else to_latex(part) for index, part in parts) + "\n"


def paragraph(study: Study, with_intervals: bool) -> str:
    """Citations read `[@key]`."""
    sentences = [*_data(study), *_models(study)] if study.results else []
    if axes := [axis for axis in study.sweep.axes if axis not in (*REPEAT_AXES, *PAIR_AXES)]:
        sentences.append(f"We varied {listed(axes)}.")
    sentences += unique(sentence for result in study.results for sentence in result.methods)
    return " ".join([*sentences, f"We give {study.intervals}."] if with_intervals else sentences)


def _data(study: Study) -> Iterator[str]:
    jobs = [condition.first for condition in study.conditions if condition.results]
    version = listed(result.provenance["versions"]["gazebench"] for result in study.results)
    yield f"We used gazebench {version}, which implements motion-based tokenization [@motion_tokenization]."
    datasets = {result.about[role]: own for result in study.results for role, own in result.datasets.items()}
    simulated = ", wholly or partly simulated" if any(job.about["simulated"] for job in jobs) else ""
    yield f"The data were {', '.join(map(_dataset, datasets, datasets.values(), strict=True))}{simulated}."
    for part in ("dataset", "target"):
        configs = [job.config.get(part) or {} for job in jobs]
        if shifts := _settings([{key: config.get(key) or None for key in SHIFTS} for config in configs]):
            yield f"The {part}'s gaze was altered{shifts}."
    if configs := [job.config for job in jobs if job.reads_tokens]:
        interfaces = (
            config.get(key) for config in configs for key in ("event_interface", "target_event_interface")
        )
        yield f"Events came from {_parts(interfaces)}."
        yield f"They were tokenized with {_parts(config['tokenizer'] for config in configs)}."
        yield f"Sequences of under {span(config['min_events'] for config in configs)} events were dropped."


def _models(study: Study) -> Iterator[str]:
    configs = [found.first.config for found in study.conditions if found.first.has_model]
    if not configs:
        return
    yield f"The model was {_parts(config['model'] for config in configs)}."
    trainings = [facts for result in study.results for facts in result.provenance["training"].values()]
    if steps := [facts["steps"] for facts in trainings if "steps" in facts]:
        devices = listed(facts.get("device", "cpu") for facts in trainings)
        yield f"Training took {span(steps)} steps on {devices}{_settings([c['trainer'] for c in configs])}."
    units = listed(summary["unit"] for result in study.results for summary in result.datasets.values())
    seeds, folds = (
        len(set(part)) for part in zip(*(job.repeat for job in study.jobs if job.result), strict=True)
    )
    scored = listed(result.about["scored"] for result in study.results)
    repeats = (
        "one fold" if folds == 1 else f"{folds} pooled folds",
        "one seed" if seeds == 1 else f"{seeds} seeds",
    )
    yield f"Models had splits by {units}, and we scored {scored} data in {' with '.join(repeats)}."


def _dataset(name: str, summary: dict[str, Any]) -> str:
    recordings = sum(side["recordings"] for side in summary["sides"].values())
    people = f"{summary['people']} people, " if summary["unit"] != "recording" else ""
    keys = ",".join(re.findall(r"@\w+\{\s*([\w:.-]+)\s*,", "\n".join(summary["citations"])))
    return f"{name} ({people}{recordings} recordings)" + (f" [@{keys}]" if keys else "")


def _parts(configs: Iterable[Any]) -> str:
    """Such as `vq_delta (k=128 or 256, codebook=source)`. Many are only named."""
    named = grouped(filter(None, configs), lambda config: config["name"])
    return ", ".join(
        name + _settings(own) if len(named) <= SPELT_OUT else name for name, own in named.items()
    )


def _settings(configs: list[dict[str, Any]]) -> str:
    texts, configs = [], [dict(flat(config)) for config in configs]
    for key in unique(key for config in configs for key in config if key not in UNSAID):
        given = (spelt(config.get(key)) for config in configs)
        values = unique(WITHHELD if is_private(key, text) else text for text in given)
        if set(values) - {"null", "[]"}:
            texts.append(f"{key}={' or '.join(values) if len(values) <= SPELT_OUT else 'various'}")
    return f" ({', '.join(texts)})" if texts else ""
