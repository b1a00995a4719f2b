"""A resolved config as checked objects. Making one reads no data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from gazebench.data.dataset import Corpus, Dataset
from gazebench.data.splits import SplitSettings
from gazebench.errors import ConfigError
from gazebench.evaluation.selection import EvalSettings
from gazebench.events import EventInterface, interface_from_config
from gazebench.models.learner import Learner
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.pipeline.job import Job, check_parts, check_weights
from gazebench.runner.roles import CODEBOOK, sources_of
from gazebench.settings import Settings, build, locate
from gazebench.store.cache import Cache
from gazebench.tokenizers import Tokenizer

KEPT_SAMPLES = 50_000_000


class ReportSettings(Settings):
    bootstrap: Literal["shared", "nested"]
    population_std: bool


class RunSettings(Settings):
    task: Literal["run", "tokenize", "report", "sync", "ui"]
    dir: Path | None
    dry_run: bool
    seed: int = Field(ge=0, lt=2**32)
    direction: Literal["forward", "reverse"]
    min_events: int = Field(ge=1)
    source_weights: str | tuple[float, ...]
    variant: str | None
    objective: str | None
    data_root: Path
    cache_dir: Path
    track: bool
    tracking_uri: str | None
    tracking_experiment: str = Field(min_length=1)
    upload_personal: bool
    ui_port: int = Field(ge=1, le=65535)


@dataclass(frozen=True)
class Spec:
    run: RunSettings
    datasets: dict[str, Dataset]  # by the key that the user typed, which `direction` may have swapped
    sources: list[str]  # keys of `datasets`
    target: str | None
    tokenizer: Tokenizer
    target_interface: EventInterface
    model: Learner
    trainer: TrainerSettings
    split: SplitSettings
    eval: EvalSettings
    report: ReportSettings

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Spec:
        rest = dict(config)
        source_key, target_key = (
            ("target", "dataset") if config["direction"] == "reverse" else ("dataset", "target")
        )
        sources = sources_of(rest.pop("dataset"), source_key)
        others = {target_key: rest.pop("target"), CODEBOOK: rest.pop(CODEBOOK, None)}
        model = dict(rest.pop("model"))
        interface = interface_from_config(rest.pop("event_interface"))
        target_interface = interface_from_config(rest.pop("target_event_interface"), "target_event_interface")
        if config["task"] == "tokenize":  # exported tokens go into other models, so none may look ahead
            interface, target_interface = interface.causal(), target_interface.causal()
        evaluation = EvalSettings.from_config(rest.pop("eval"))
        spec = cls(
            datasets={key: Dataset.from_config(own, key) for key, own in (sources | others).items() if own},
            sources=list(sources),
            target=target_key if config["target"] else None,
            tokenizer=Tokenizer.from_config(rest.pop("tokenizer"), interface),
            target_interface=target_interface,
            model=build(locate(model.pop("kind", None), Learner, "model.kind"), model, "model"),
            trainer=build(TrainerSettings, rest.pop("trainer"), "trainer"),
            split=build(SplitSettings, rest.pop("split"), "split"),
            eval=EvalSettings.named("health") if config["task"] == "tokenize" else evaluation,
            report=build(ReportSettings, rest.pop("report"), "report"),
            run=build(RunSettings, rest, ""),
        )
        for key in sources:
            if spec.datasets[key].split == "all":
                raise ConfigError(f"{key}.split=all is for a target; the source must be trained on.")
        if (spec.run.dir is None) == (spec.run.task in ("report", "sync")):
            raise ConfigError("task=report and task=sync need dir=FOLDER, and no other task takes it.")
        check_weights(spec.run.source_weights, len(sources))
        check_parts(spec.tokenizer, spec.target_interface, spec.model, spec.eval, spec.whole_target)
        return spec

    @property
    def whole_target(self) -> bool:
        return self.target is not None and self.datasets[self.target].split == "all"

    @property
    def cache(self) -> Cache:
        return Cache(self.run.cache_dir.expanduser())

    def check_datasets(self) -> None:
        for key, dataset in self.datasets.items():
            if repr(dataset) not in _corpora:
                dataset.check(key)

    def load_job(self) -> Job:
        self.check_datasets()
        corpora = {key: _load(dataset, key) for key, dataset in self.datasets.items()}
        return Job(
            source=[corpora[key] for key in self.sources],
            tokenizer=self.tokenizer,
            target=corpora[self.target] if self.target else None,
            target_interface=self.target_interface,
            whole_target=self.whole_target,
            codebook_corpus=corpora.get(CODEBOOK),
            model=self.model,
            trainer=self.trainer,
            split=self.split,
            eval=self.eval,
            source_weights=self.run.source_weights,
            min_events=self.run.min_events,
            seed=self.run.seed,
        )


# The jobs of a sweep mostly share their datasets. The most recently used are last.
_corpora: dict[str, Corpus] = {}


def _load(dataset: Dataset, where: str) -> Corpus:
    key = repr(dataset)
    corpus = _corpora[key] = _corpora.pop(key) if key in _corpora else dataset.load(where)
    while (
        len(_corpora) > 2
        and sum(len(r.valid) for c in _corpora.values() for r in c.recordings) > KEPT_SAMPLES
    ):
        del _corpora[next(iter(_corpora))]
    return corpus
