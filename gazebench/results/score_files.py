"""The score table and its metrics' declarations, as files."""

import io
import json
from collections.abc import Mapping
from functools import lru_cache

import polars as pl

from gazebench.evaluation.metric import Metric
from gazebench.evaluation.scores import NOT_MEASURED, Score, Scores
from gazebench.store.tables import to_csv, to_parquet

SCORES, DECLARED = "scores.parquet", "declared.json"
SCHEMA = dict.fromkeys(Score._fields, pl.String) | dict.fromkeys(["total", "count"], pl.Float64)


def score_files(scores: Scores) -> dict[str, bytes]:
    """The table itself, and two views of the losses in it for reading by hand."""
    declared = [metric for name, metric in scores.declared.items() if scores.value(name) != NOT_MEASURED]
    table = pl.DataFrame(scores.rows(), SCHEMA, orient="row")
    files = {
        SCORES: to_parquet(table),
        DECLARED: json.dumps([metric.to_json() for metric in declared]).encode(),
    }
    names = {metric.name: metric.loss for metric in declared if metric.loss}
    losses = table.filter(pl.col("metric").is_in(names), pl.col("reason").is_null())
    if losses.is_empty():
        return files
    measure = pl.col("metric").replace(names).alias("measure")
    losses = losses.select(
        measure, "recording", pl.col("person").alias("group"), "total", pl.col("count").cast(int), "dataset"
    )
    people = losses.group_by("measure", "group", "dataset", maintain_order=True).agg(
        bits=pl.sum("total") / pl.sum("count"), count=pl.sum("count"), recordings=pl.len()
    )
    people = people.select(pl.exclude("dataset"), "dataset")
    return files | {"losses.parquet": to_parquet(losses), "per_person.csv": to_csv(people)}


def read_scores(files: Mapping[str, bytes]) -> Scores:
    rows = pl.read_parquet(io.BytesIO(files[SCORES])).iter_rows()
    return Scores(read_declared(files[DECLARED]), map(Score._make, rows))


@lru_cache(64)  # the jobs of a sweep mostly declare the same
def read_declared(content: bytes) -> Mapping[str, Metric]:
    return {saved["name"]: Metric.from_json(saved) for saved in json.loads(content)}
