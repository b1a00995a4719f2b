"""The evaluations that `eval=` chose, with their settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

from gazebench.errors import ConfigError
from gazebench.evaluation.base import Evaluation
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.stream_health import StreamHealth
from gazebench.settings import Settings, build, locate, merge, preset, suggest


class _Common(Settings):
    name: str
    split: Literal["test", "validation"] = "test"
    measures: dict[str, str]  # a short name to an evaluation's import path


@dataclass(frozen=True)
class EvalSettings:
    name: str
    evaluations: tuple[Evaluation, ...]
    split: Literal["test", "validation"] = "test"  # score validation data while choosing settings

    @classmethod
    def named(cls, *names: str, **settings: Any) -> EvalSettings:
        """As on the command line: `named("order", "forecast", horizon_ms=100)`."""
        configs = [preset("eval", name) for name in names]
        name = "+".join(config["name"] for config in configs)
        return cls.from_config(reduce(merge, configs) | {"name": name} | settings)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> EvalSettings:
        """Each flat setting goes to the evaluations that have a field of its name."""
        common = build(_Common, {key: config[key] for key in _Common.model_fields if key in config}, "eval")
        classes = [locate(path, Evaluation, f"eval.measures.{key}") for key, path in common.measures.items()]
        settings = {key: value for key, value in config.items() if key not in _Common.model_fields}
        for key in settings:
            _require_one_owner(key, classes)
        evaluations = [
            build(kind, {key: settings[key] for key in kind.model_fields if key in settings}, "eval")
            for kind in dict.fromkeys(classes)
        ]
        return cls(common.name, tuple(evaluations), common.split)

    def __post_init__(self) -> None:
        self.declared()

    @property
    def all(self) -> list[Evaluation]:
        """Stream health comes with every job."""
        return [StreamHealth(), *self.evaluations]

    @property
    def uses_model(self) -> bool:
        return any(evaluation.uses_model for evaluation in self.evaluations)

    def answers(self, has_target: bool) -> list[Metric]:
        """The metrics that could answer a job's question: a later evaluation's first, and a target's."""
        metrics = [metric for metric in self.declared().values() if metric.kind == "answer"]
        return [metric for metric in reversed(metrics) if has_target or metric.role != "target"]

    def declared(self) -> dict[str, Metric]:
        declared: dict[str, Metric] = {}
        for evaluation in self.all:
            own = evaluation.declared()
            if twice := sorted(own.keys() & declared.keys()):
                raise ConfigError(f"eval: {type(evaluation).__name__} declares {twice[0]}, as another does.")
            declared |= own
        return declared


def _require_one_owner(key: str, classes: list[type[Evaluation]]) -> None:
    # A field that several inherit from one class is one setting.
    owners = {
        [base for base in kind.__mro__ if key in getattr(base, "model_fields", ())][-1].__name__
        for kind in classes
        if key in kind.model_fields
    }
    if not owners:
        known = [*_Common.model_fields, *(field for kind in classes for field in kind.model_fields)]
        raise ConfigError(f"eval.{key} is not a setting of these evaluations.{suggest(key, known)}")
    if len(owners) > 1:
        raise ConfigError(
            f"eval.{key} is a setting of both {' and '.join(sorted(owners))}. Rename it in one."
        )
