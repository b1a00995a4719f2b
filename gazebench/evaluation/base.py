"""What an evaluation is."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import ClassVar, NamedTuple

from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import DOMAINS, Metric
from gazebench.evaluation.scores import Score
from gazebench.evaluation.training import Training
from gazebench.models.learner import Model
from gazebench.settings import Settings


class Flag(NamedTuple):
    """A condition under which the numbers mislead. Its text is shared, so it names no person or recording."""

    name: str  # it starts with `source_` or `target_` where it concerns one dataset
    text: str
    no_verdict: bool = False  # so grave that the job must not be compared with another


class File(NamedTuple):
    """Goes into the result's folder, and to MLflow only with `upload_personal=true`."""

    name: str
    content: bytes


Outcomes = Iterator[Score | Flag | File]


class Evaluation(Settings):
    """Subclass this for a measure, with `metrics` and `run`. Its fields are settings under `eval.`."""

    metrics: ClassVar[Sequence[Metric]] = ()
    method: ClassVar[str] = ""  # for a paper's methods; `{field}` stands for that setting's value
    uses_model: ClassVar[bool] = True

    def check(self, context: Context) -> None:
        """Raise a `DataError` if the data cannot serve. This runs before anything is trained."""

    def trainings(self, context: Context) -> dict[str, Training]:
        """The models that it needs beside the source's. `run` finds them by name in `context.models`."""
        return {}

    def run(self, context: Context) -> Outcomes:
        raise NotImplementedError

    def model_to_keep(self, context: Context) -> Model:
        """The source model as the run saves it, once all is measured. An evaluation may add to it."""
        return context.models["source"]

    @classmethod
    @cache
    def declared(cls) -> dict[str, Metric]:
        """Its metrics by their full names."""
        metrics = (metric._replace(table=metric.table or cls.__name__) for metric in cls.metrics)
        return {own.name: own for metric in metrics for own in map(metric.on, DOMAINS)}
