"""Opens a result of format 1, which had flat metrics and loss sums but no score table or declarations."""

import io
from typing import Any

import polars as pl

from gazebench.evaluation.regret import REFERENCE, REGRET
from gazebench.evaluation.scores import Score, Scores
from gazebench.evaluation.selection import EvalSettings
from gazebench.evaluation.transfer import BITS
from gazebench.evaluation.undefined import Undefined
from gazebench.results.score_files import score_files


def migrate(result: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Result`. Nothing on disk changes, and every stored metric keeps its value."""
    about, metrics, nulls, files = (result[key] for key in ("about", "metrics", "nulls", "files"))
    evaluations = EvalSettings.named("full")
    declared = evaluations.declared()
    dataset = {name: about[metric.role or "source"] for name, metric in declared.items()}
    losses = pl.read_parquet(io.BytesIO(files["losses.parquet"])) if "losses.parquet" in files else None
    rows = []
    for name, metric in declared.items():
        # Tokens and continuous values kept their sums under one name.
        summed = metrics.get(name) is not None or (not about["vocab_size"] and name not in metrics)
        if losses is not None and metric.loss and summed:
            own = losses.filter(measure=metric.loss).select("total", "count", "group", "recording")
            rows += [
                Score(name, total, count, dataset[name], *place) for total, count, *place in own.iter_rows()
            ]
    sums = Scores(declared, rows)
    pairs = zip(sums.sums(BITS.on("target").name), sums.sums(REFERENCE.name), strict=False)
    rows += [source._replace(metric=REGRET.name, total=source.total - own.total) for source, own in pairs]
    for name, value in metrics.items():
        computed = Scores(declared, rows).value(name)
        if value is None and computed != Undefined(nulls[name]):
            rows.append(Score(name, dataset=dataset[name], reason=nulls[name]))
        elif value is not None and isinstance(computed, Undefined):
            rows.append(Score(name, value, dataset=dataset[name]))
    answers = [
        metric
        for metric in evaluations.answers(bool(about["target"]))
        if metrics.get(metric.name) is not None
    ]
    answer = (answers[0].family or answers[0].name) if answers else None
    return result | {
        "about": about | {"sources": [about["source"]], "answer": answer, "folds": None},
        "files": score_files(Scores(declared, rows)) | files,
        "no_verdict": [name for name in result["flags"] if name.endswith("collapsed")],
        "datasets": {
            role: summary
            | {"citations": [], "people": sum(side["groups"] for side in summary["sides"].values())}
            for role, summary in result["datasets"].items()
        },
        "provenance": result["provenance"] | {"device": "not recorded", "training": {}},
    }
