"""Overrides to the resolved config of each job."""

import itertools
from dataclasses import dataclass
from functools import cache
from typing import Any

from hydra import compose
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from gazebench.errors import ConfigError
from gazebench.runner.arguments import HYDRA_KEYS, TYPED_KEYS, to_override
from gazebench.runner.roles import Config, assign_roles
from gazebench.settings import suggest

GROUPS = {"dataset", "event_interface", "tokenizer", "model", "eval", "experiment"}
MAX_JOBS = 100_000


@dataclass(frozen=True)
class Planned:
    config: Config
    params: dict[str, str]  # the swept settings
    note: str | None  # why the default target is not used


@dataclass(frozen=True)
class Command:
    """Call its methods inside `hydra.initialize_config_module`."""

    overrides: dict[str, list[str]]  # each key's values, an experiment's included
    hydra: DictConfig  # Hydra's own settings
    is_sweep: bool

    @classmethod
    def parse(cls, arguments: list[str], multirun: bool) -> "Command":
        typed = _values(arguments)
        for key, values in typed.items():
            if len(values) > 1 and (key.startswith("hydra") or key == "experiment"):
                raise ConfigError(f"{key} takes one value: it cannot be swept.")
        first = {key: values[0] for key, values in typed.items()}
        # Launchers and presets are chosen by these keys alone, and the rest may not yet make sense.
        own = {
            key: value
            for key, value in first.items()
            if _is_group(key) or key.lstrip("+").startswith("hydra")
        }
        node = _composed(_lines(own)).hydra
        preset = OmegaConf.to_container(node.sweeper.get("params") or OmegaConf.create({}))
        assert isinstance(preset, dict)
        overrides = _values([to_override(f"{key!s}={value}", True) for key, value in preset.items()]) | typed
        if "seed" in overrides:  # last, so that jobs that run side by side do not wait for one model
            overrides["seed"] = overrides.pop("seed")
        is_sweep = multirun or node.mode == RunMode.MULTIRUN
        if not node.sweeper._target_.endswith("BasicSweeper"):
            raise ConfigError(
                "hydra/sweeper cannot be changed: gazebench plans every job before it starts one."
            )
        if not is_sweep and (swept := [key for key, values in typed.items() if len(values) > 1]):
            raise ConfigError(
                f"{TYPED_KEYS.get(swept[0], swept[0])} has several values. To sweep them, add -m."
            )
        return cls(overrides, node, is_sweep)

    @property
    def axes(self) -> list[str]:
        return [TYPED_KEYS.get(key, key) for key, values in self.overrides.items() if len(values) > 1]

    @property
    def hydra_overrides(self) -> list[str]:
        return list(self.hydra.overrides.hydra)

    def jobs(self) -> list[Planned]:
        """The Cartesian product of the values."""
        combinations = list(itertools.islice(itertools.product(*self.overrides.values()), MAX_JOBS + 1))
        if len(combinations) > MAX_JOBS:
            raise ConfigError(f"This sweep is over the limit of {MAX_JOBS:,} jobs.")
        return [self._job(dict(zip(self.overrides, values, strict=True))) for values in combinations]

    def _job(self, chosen: dict[str, str]) -> Planned:
        params = {axis: _shown(chosen[HYDRA_KEYS.get(axis, axis)]) for axis in self.axes}
        for axis in params:
            if axis.endswith(".exclude"):  # names of runs are shared, and recordings are named after people
                params[axis] = f"list {self.overrides[axis].index(chosen[axis]) + 1}"
        config = _resolve(chosen)
        if (variant := config["variant"]) is not None:
            if variant not in config["variants"]:
                raise ConfigError(
                    f"variant={variant} is not one of this experiment's: {list(config['variants'])}"
                )
            lines = [to_override(line, False) for line in config["variants"][variant]]
            chosen = chosen | {key: values[0] for key, values in _values(lines).items()}
            config = _resolve(chosen)
        del config["variants"]
        config["tokenizer"].pop("events", None)

        def dataset_named(name: str) -> Config:
            paths = {key: value for key, value in chosen.items() if key in ("data_root", "hydra.searchpath")}
            return _resolve(paths | {"dataset": name})["dataset"]

        named = chosen.get(HYDRA_KEYS["target"], "auto") != "auto" or any(
            k.startswith("target.") for k in chosen
        )
        note = assign_roles(config, dataset_named, target_required=named or "experiment" in chosen)
        return Planned(config, params, note)


def _resolve(chosen: dict[str, str]) -> Config:
    """Hydra takes 0.1 s to compose, so it does so once for each choice of groups, and values are set here."""
    for_hydra = {
        key: value for key, value in chosen.items() if _is_group(key) or key.startswith(("+", "~", "hydra"))
    }
    if own_interface := _unresolved(_lines(for_hydra))["tokenizer"].get("events"):
        for_hydra.setdefault("event_interface", own_interface)
    if "tokenizer.events" in chosen:
        raise ConfigError("Choose the events with event_interface=, not tokenizer.events=.")
    config = OmegaConf.create(_unresolved(_lines(for_hydra)))
    OmegaConf.set_struct(config, True)
    for key, value in chosen.items():
        if key not in for_hydra:
            _require_setting(config, key)
            OmegaConf.update(config, key, _parsed(f"{key}={value}").value())
    resolved: Any = OmegaConf.to_container(config, resolve=True)
    return resolved


def _require_setting(config: DictConfig, key: str) -> None:
    node: Any = config
    path: list[str] = []
    for name in key.split("."):
        known = [str(one) for one in node] if isinstance(node, DictConfig) else []
        if name not in known:
            parent = ".".join(path)
            owner = f"{parent}={node.name}" if "name" in known else parent or "gazebench"
            if owner in ("target=none", "target_event_interface=same"):
                raise ConfigError(f"{key} needs a choice of {parent}= as well.")
            hint = suggest(name, known) or (f" It has: {', '.join(known)}." if known else "")
            raise ConfigError(f"{key}: {owner} has no setting {name!r}.{hint}")
        node = node[name]
        path.append(name)


@cache
def _unresolved(lines: tuple[str, ...]) -> Any:
    config = _composed(lines)
    return OmegaConf.to_container(
        OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    )


@cache
def _composed(lines: tuple[str, ...]) -> DictConfig:
    try:
        return compose("config", list(lines), return_hydra_config=True)
    except MissingConfigException as error:
        if not error.options:
            raise
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        options = [option for option in error.options if option != "base"]
        raise ConfigError(
            f"There is no {group} named {name!r}.{suggest(name, options)} Choose from: {', '.join(options)}"
        ) from None


@cache
def _parsed(line: str) -> Override:
    return OverridesParser.create().parse_override(line)


def _values(lines: list[str]) -> dict[str, list[str]]:
    values = {}
    for line in lines:
        override = _parsed(line)
        if override.is_sweep_override():
            if not override.is_discrete_sweep():
                raise ConfigError(f"{line}: list the values to sweep, or use range().")
            texts = list(itertools.islice(override.sweep_string_iterator(), MAX_JOBS + 1))
        else:
            texts = [line.partition("=")[2]]
        values[override.get_key_element()] = list(dict.fromkeys(texts))  # a repeated seed is no more evidence
    return values


def _lines(chosen: dict[str, str]) -> tuple[str, ...]:
    return tuple(key if key.startswith("~") else f"{key}={value}" for key, value in chosen.items())


def _is_group(key: str) -> bool:
    return key.lstrip("+~") in GROUPS or "/" in key or "@" in key


def _shown(value: str) -> str:
    return str(_parsed(f"key={value}").value()) if value.startswith(("'", '"')) else value
