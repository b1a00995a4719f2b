"""One job in one call, with its parts named as on the command line."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gazebench.data.corpus import Corpus
from gazebench.data.splits import SplitSettings
from gazebench.errors import ConfigError, DataError
from gazebench.evaluation.selection import EvalSettings
from gazebench.library import make_tokenizer, read_corpus
from gazebench.models.learner import DEFAULT_MODEL, Learner
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.pipeline.job import Job
from gazebench.pipeline.run import run_job
from gazebench.results.folder import Result
from gazebench.settings import build, locate, preset
from gazebench.store.cache import Cache
from gazebench.tokenizers import Tokenizer
from gazebench.trained import load_model

Data = str | Corpus | Sequence[Any]
Choice = str | Mapping[str, Any]  # a name, or settings with an optional "name"


def run(
    dataset: Data,
    target: Data | None = None,
    *,
    tokenizer: str | Tokenizer | None = None,
    model: Choice | Learner = DEFAULT_MODEL,
    eval: Choice | list[str] | EvalSettings = "transfer",
    trainer: Mapping[str, Any] | None = None,
    split: Mapping[str, Any] | None = None,
    seed: int = 0,
    cache_dir: str | Path = "outputs/cache",
    progress: bool = False,
) -> Result:
    """Train and measure, or return the cached result. It has `metrics`, `flags` and the trained `model`.

    `dataset` and `target` are each a dataset's name, or a list of recordings or frames. `dataset` may also be
    a list of names. The default tokenizer is `ang_delta`, or that of the model which `init` names.
    """
    if not (isinstance(seed, int) and 0 <= seed < 2**32):
        raise ConfigError(f"seed must be a whole number from 0 to 2**32 - 1, not {seed!r}.")
    learner = model if isinstance(model, Learner) else _learner(model)
    if isinstance(eval, list):
        eval = EvalSettings.named(*eval)
    elif not isinstance(eval, EvalSettings):
        name, settings = _named(eval, "transfer")
        eval = EvalSettings.named(name, **settings)
    if tokenizer is None:
        tokenizer = load_model(learner.init, "cpu").tokenizer if learner.init else make_tokenizer()
    job = Job(
        tokenizer=tokenizer if isinstance(tokenizer, Tokenizer) else make_tokenizer(tokenizer),
        model=learner,
        trainer=build(TrainerSettings, trainer or {}, "trainer"),
        split=build(SplitSettings, split or {}, "split"),
        eval=eval,
        seed=seed,
        source=_sources(dataset),
        target=None if target is None else _corpus(target, "target"),
    )
    return run_job(job, Cache(Path(cache_dir).expanduser()), progress=progress)


def _named(choice: Choice, default: str) -> tuple[str, dict[str, Any]]:
    settings = {"name": choice} if isinstance(choice, str) else dict(choice)
    return settings.pop("name", default), settings


def _learner(choice: Choice) -> Learner:
    name, settings = _named(choice, DEFAULT_MODEL)
    config = preset("model", name) | settings
    if isinstance(config.get("init"), Path):
        config["init"] = str(config["init"])
    return build(locate(config.pop("kind", None), Learner, "model.kind"), config, "model")


def _sources(data: Data) -> list[Corpus]:
    if isinstance(data, list | tuple) and data and all(isinstance(own, str | Corpus) for own in data):
        return [_corpus(own, "dataset") for own in data]
    return [_corpus(data, "dataset")]


def _corpus(data: Data, role: str) -> Corpus:
    if isinstance(data, Corpus):
        return data
    if isinstance(data, str):
        return read_corpus(data)
    if not (isinstance(data, list | tuple) and data):
        raise DataError(
            f"{role} is a dataset's name or a list of recordings, not this {type(data).__name__}. People are "
            "split whole, so give one frame for each recording; gazebench.read() reads a folder."
        )
    return Corpus(role, list(data))
