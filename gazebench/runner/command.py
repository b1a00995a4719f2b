"""A command's overrides, with its study's, and the jobs that they come to."""

import itertools
import math
from dataclasses import dataclass
from functools import cache
from typing import Any

from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from gazebench.errors import ConfigError
from gazebench.results.privacy import is_private, spelt
from gazebench.runner.arguments import HYDRA_KEYS, TYPED_KEYS, to_override
from gazebench.runner.composer import (
    Chosen,
    Planned,
    as_lines,
    completed,
    composed,
    dataset_named,
    is_group,
    parsed,
    plan,
    variant_settings,
)
from gazebench.runner.plugins import run_sweeper
from gazebench.runner.roles import why_missing

MAX_JOBS = 100_000
DEFAULT_FOLDS = 5
ONE_FOR_A_COMMAND = (
    *("hydra", "experiment", "task", "dir=", "dry_run", "objective", "report."),
    *("cache_dir", "track", "upload_personal"),
)
MAKE_THE_TOKENS = ("tokenizer", "event_interface", "variant")


@dataclass(frozen=True)
class Command:
    overrides: dict[str, str]  # each key's value, or its sweep
    config: DictConfig  # holds Hydra's own settings and the study's
    is_sweep: bool
    notes: list[str]

    @classmethod
    def parse(cls, lines: list[str], multirun: bool) -> Command:
        typed = _by_key(lines)
        for key in _swept(typed):
            if f"{key}=".lstrip("+").startswith(ONE_FOR_A_COMMAND):
                raise ConfigError(f"{key} takes one value: it cannot be swept.")
        # Launchers and studies are chosen by these keys alone, and the rest may not yet make sense.
        own = {
            k: value for k, value in _first(typed).items() if is_group(k) or k.lstrip("+").startswith("hydra")
        }
        config = composed(as_lines(completed(own)))
        if config.hydra.job.chdir:
            raise ConfigError("hydra.job.chdir must stay off: the cache and the data are found from here.")
        study: Any = OmegaConf.to_container(config.hydra.sweeper.get("params") or OmegaConf.create({}))
        overrides = _by_key([*(to_override(f"{key}={value}", True) for key, value in study.items()), *lines])
        is_sweep = multirun or config.hydra.mode == RunMode.MULTIRUN
        if not is_sweep and (swept := _swept(typed)):
            raise ConfigError(
                f"{TYPED_KEYS.get(swept[0], swept[0])} has several values. To sweep them, add -m."
            )
        notes = _keep_datasets_on_disk(overrides, typed, config.fallback)
        if overrides.get("split.fold") == "all":
            folds = overrides.setdefault("split.folds", str(config.split.get("folds") or DEFAULT_FOLDS))
            if not folds.isdigit() or int(folds) < 2:
                raise ConfigError("split.fold=all needs one value for split.folds, such as 5.")
            if not is_sweep and "hydra.run.dir" in typed:  # it was typed as one run
                overrides.setdefault("hydra.sweep.dir", typed["hydra.run.dir"])
            overrides["split.fold"], is_sweep = f"range({folds})", True
        if "seed" in overrides:  # last, so that jobs that run side by side do not wait for one model
            overrides["seed"] = overrides.pop("seed")
        command = cls(overrides, config, is_sweep, notes)
        if command.is_search:
            overrides.setdefault("eval.split", "validation")
            if command.varies_tokens and config.eval.name == "transfer":
                overrides.setdefault("eval", "forecast")  # a loss per token cannot rank tokenizers
        return command

    @property
    def is_search(self) -> bool:
        return self.is_sweep and self.config.hydra.runtime.choices["hydra/sweeper"] != "basic"

    @property
    def sweeps(self) -> list[str]:
        """The overrides that Hydra's sweeper is given."""
        return [f"{key}={self.overrides[key]}" for key in _swept(self.overrides)]

    @property
    def varies_tokens(self) -> bool:
        return any(line.lstrip("+").startswith(MAKE_THE_TOKENS) for line in self.sweeps)

    def jobs(self) -> list[Planned]:
        """A search chooses jobs as it goes, so here it has one for each choice and each end of a range."""
        values = {key: _values(key, self.overrides[key], self.is_search) for key in _swept(self.overrides)}
        points: list[tuple[str, ...]] = [()]
        if self.is_search:
            first = {key: texts[0] for key, texts in values.items()}
            points = [as_lines(first | {key: text}) for key in values for text in values[key]] or points
        elif intervals := [line for line in self.sweeps if parsed(line).is_interval_sweep()]:
            raise ConfigError(f"{intervals[0]}: list the values to sweep, or add hydra/sweeper=optuna.")
        elif math.prod(map(len, values.values())) > MAX_JOBS:
            raise ConfigError(f"This sweep is over the limit of {MAX_JOBS:,} jobs.")
        elif values:
            points = []
            run_sweeper(self.config, self.sweeps, lambda batch: points.extend(map(tuple, batch)))
        jobs: dict[str, Planned] = {}
        read_no_tokens = set()  # such a model has one job for all tokenizers, and composing the rest is slow
        for point in points:
            if (rest := tuple(line for line in point if not line.startswith("tokenizer"))) in read_no_tokens:
                continue
            planned = self.job(point)
            jobs.setdefault(str(planned.params), planned)  # a repeated seed is no more evidence
            if not planned.spec.model.reads_tokens:
                read_no_tokens.add(rest)
        return list(jobs.values())

    def job(self, point: tuple[str, ...]) -> Planned:
        """`point` has the sweeper's choice for each swept key."""
        swept = _by_key(list(point))
        chosen = _first(self.overrides) | swept
        changed = variant_settings(chosen)
        for key in chosen:
            if key.lstrip("+") in changed and (key in swept or self._every_variant_sets(key, chosen)):
                raise ConfigError(
                    f"variant={chosen['variant']} sets {key} itself, so your value would not be used. "
                    f"Leave out {key}, or choose variants that do not set it."
                )
        return plan(chosen | changed, {TYPED_KEYS.get(k, k): self._label(k, swept[k]) for k in swept})

    def _every_variant_sets(self, key: str, chosen: Chosen) -> bool:
        variants = _values("variant", self.overrides.get("variant", chosen.get("variant", "null")))
        return all(key.lstrip("+") in variant_settings(chosen | {"variant": name}) for name in variants)

    def _label(self, key: str, text: str) -> str:
        """Labels are shared, so a value that may name a person is numbered."""
        value = parsed(f"{key}={text}").value()
        if not is_private(key, value):
            return spelt(value)
        number = [*_values(key, self.overrides.get(key, text)), text].index(text) + 1
        return f"list {number}" if isinstance(value, list) else f"value {number}"


def _keep_datasets_on_disk(
    overrides: dict[str, str], typed: dict[str, str], fallback: DictConfig
) -> list[str]:
    """A study with a `fallback` for a role uses those of its datasets that are there. Returns what to say."""
    notes = []
    for role, simulator in fallback.items():
        key = HYDRA_KEYS.get(str(role), str(role))
        if key in typed or f"{role!s}.root" in typed:
            continue
        sources = overrides["dataset"].strip("[]").split(",") if role == "target" else []
        names = [name for name in _values(key, overrides[key]) if name not in sources]
        missing = [name for name in names if why_missing(dataset_named(name, _first(typed)))]
        found = [name for name in names if name not in missing]
        overrides[key] = ",".join(found or [simulator])
        if missing:
            outcome = "The study goes on without." if found else f"It is the simulated {simulator} instead."
            notes.append(f"Not on disk for {role!s}=: {', '.join(missing)}. {outcome}")
    return notes


def _by_key(lines: list[str]) -> dict[str, str]:
    """The last word on a setting holds, whether or not it is spelt with a `+`."""
    pairs = [(parsed(line).get_key_element(), line.partition("=")[2]) for line in lines]
    return dict({key.lstrip("+"): (key, value) for key, value in pairs}.values())


@cache
def _values(key: str, text: str, ends_only: bool = False) -> list[str]:
    override = parsed(key if key.startswith("~") else f"{key}={text}")
    if not override.is_sweep_override():
        return [text]
    if override.is_interval_sweep():
        return [str(override.value().start), str(override.value().end)]
    texts = list(dict.fromkeys(itertools.islice(override.sweep_string_iterator(), MAX_JOBS + 1)))
    if not texts:
        raise ConfigError(f"{key}={text} holds no value.")
    return [texts[0], texts[-1]] if ends_only and override.is_range_sweep() else texts


def _swept(overrides: dict[str, str]) -> list[str]:
    return [key for key, text in overrides.items() if len(_values(key, text)) > 1]


def _first(overrides: dict[str, str]) -> Chosen:
    return {key: _values(key, text)[0] for key, text in overrides.items()}
