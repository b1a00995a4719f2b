"""One job's overrides to its checked config. Call these inside `hydra.initialize_config_module`."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml
from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import MissingConfigException
from omegaconf import DictConfig, OmegaConf

from gazebench.errors import ConfigError
from gazebench.runner.arguments import HYDRA_KEYS, TYPED_KEYS, quoted, to_override
from gazebench.runner.fine_tuning import inherit
from gazebench.runner.roles import Config, assign_roles
from gazebench.runner.spec import Spec
from gazebench.settings import suggest

GROUPS = {"dataset", "event_interface", "tokenizer", "model", "eval", "experiment"}

Chosen = dict[str, str]  # each override's key, to its one value in Hydra's grammar


@dataclass(frozen=True)
class Planned:
    overrides: tuple[str, ...]  # from which Hydra composes the job
    config: Config
    spec: Spec
    params: dict[str, str]  # the swept settings
    note: str | None  # why the default target is not used


def plan(chosen: Chosen, params: dict[str, str]) -> Planned:
    named = chosen.get(HYDRA_KEYS["target"], "auto") != "auto" or any(k.startswith("target.") for k in chosen)
    complete = completed(chosen)
    config = _resolved(complete)
    del config["variants"], config["fallback"]
    if config["model"].get("init"):
        inherit(config, chosen)
    required = named or "experiment" in chosen
    note = assign_roles(config, lambda name: dataset_named(name, chosen), target_required=required)
    spec = Spec.from_config(config)
    if not spec.model.reads_tokens:  # so its jobs for several tokenizers are one job
        params = {
            axis: "samples" if axis.startswith("tokenizer") else value for axis, value in params.items()
        }
    return Planned(as_lines(complete), config, spec, params, note)


def config_text(config: Config) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)


def dataset_named(name: str, chosen: Chosen) -> Config:
    paths = {key: value for key, value in chosen.items() if key in ("data_root", "hydra.searchpath")}
    return _resolved(paths | {"dataset": name})["dataset"]


def variant_settings(chosen: Chosen) -> Chosen:
    """What the job's variant changes."""
    for_hydra = _unresolved(as_lines(_for_hydra(completed(chosen))))
    if (
        variant := parsed(f"variant={chosen.get('variant', for_hydra['variant'] or 'null')}").value()
    ) is None:
        return {}
    if variant not in for_hydra["variants"]:
        raise ConfigError(f"variant={variant} is not one of this experiment's: {list(for_hydra['variants'])}")
    lines = OmegaConf.create(for_hydra).variants[variant]
    return dict(to_override(line, False).partition("=")[::2] for line in lines)


def completed(chosen: Chosen) -> Chosen:
    """Overrides that mean to Hydra what `chosen` means to gazebench."""
    if "tokenizer.events" in chosen:
        raise ConfigError("Choose the events with event_interface=, not tokenizer.events=.")
    for key in [key for key in chosen if is_group(key) and chosen[key].startswith("[")]:
        names = [str(name) for name in parsed(f"{key}={chosen[key]}").value()]
        if key not in ("dataset", "eval") and "callbacks" not in key:
            typed = TYPED_KEYS.get(key, key)
            raise ConfigError(f"{typed} takes one choice, not a list. To sweep: -m {typed}={','.join(names)}")
        if not names or len(set(names)) < len(names):
            raise ConfigError(f"{key}={chosen[key]} must name one or more choices, each once.")
        if key == "eval":
            chosen = {"eval.name": "+".join(names)} | chosen
        elif key == "dataset":
            chosen = _with_sources(chosen, names) if len(names) > 1 else chosen | {key: names[0]}
    own_interface = _unresolved(as_lines(_for_hydra(chosen)))["tokenizer"].get("events")
    return {"event_interface": own_interface} | chosen if own_interface else chosen


def _with_sources(chosen: Chosen, names: list[str]) -> Chosen:
    """Each source goes under `dataset.NAME`. A setting of `dataset` itself is given to them all."""
    shared = {f"+dataset@dataset.{name}": name for name in names}
    own = {"dataset.name": quoted(chosen["dataset"])}
    for key, value in (chosen | {"dataset": "none"}).items():
        group, _, setting = key.partition(".")
        if group.lstrip("+~") == "dataset" and setting and setting.split(".")[0] not in [*names, "name"]:
            shared |= {f"{group}.{name}.{setting}": value for name in names}
        else:
            own[key] = value
    return shared | own


def _resolved(chosen: Chosen) -> Config:
    """Hydra takes 0.1 s to compose, so it does so once for each choice of groups, and values are set here."""
    for_hydra = _for_hydra(chosen)
    config = OmegaConf.create(_unresolved(as_lines(for_hydra)))
    for group in {"model", "eval"} & chosen.keys() if "experiment" in chosen else ():
        for setting in _swapped_out(group, chosen):
            config[group].pop(setting, None)
    OmegaConf.set_struct(config, True)
    for key, value in chosen.items():
        if key not in for_hydra:
            _require_setting(config, key)
            OmegaConf.update(config, key, parsed(f"{key}={value}").value())
    resolved: Any = OmegaConf.to_container(config, resolve=True)
    return resolved


def _swapped_out(group: str, chosen: Chosen) -> set[str]:
    """The settings of a study's own model or evaluation that the chosen one lacks. The study may set them."""
    folders = as_lines({key: value for key, value in chosen.items() if key == "hydra.searchpath"})
    own = composed((*folders, f"experiment={chosen['experiment']}")).hydra.runtime.choices[group]
    old, new = (_unresolved((*folders, f"{group}={name}"))[group] for name in (own, chosen[group]))
    return old.keys() - new.keys()


def _require_setting(config: DictConfig, key: str) -> None:
    node: Any = config
    path: list[str] = []
    for name in key.split("."):
        known = [str(setting) for setting in node] if isinstance(node, DictConfig) else []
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
    config = composed(lines)
    return OmegaConf.to_container(OmegaConf.masked_copy(config, [str(k) for k in config if k != "hydra"]))


@cache
def composed(lines: tuple[str, ...]) -> DictConfig:
    """With Hydra's own settings. Copy it before changing it."""
    try:
        return compose("config", list(lines), return_hydra_config=True)
    except MissingConfigException as error:
        if not error.options:
            raise
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        options = [option for option in error.options if option != "base"]
        hint = " It needs: pip install 'gazebench[optuna]'." if name == "optuna" else suggest(name, options)
        raise ConfigError(
            f"There is no {group} named {name!r}.{hint} Choose from: {', '.join(options)}"
        ) from None


@cache
def parsed(line: str) -> Any:
    return OverridesParser.create(GlobalHydra.instance().config_loader()).parse_overrides([line])[0]


def as_lines(chosen: Chosen) -> tuple[str, ...]:
    return tuple(key if key.startswith("~") else f"{key}={value}" for key, value in chosen.items())


def is_group(key: str) -> bool:
    return key.lstrip("+~") in GROUPS or "/" in key or "@" in key


def _for_hydra(chosen: Chosen) -> Chosen:
    return {k: value for k, value in chosen.items() if is_group(k) or k.startswith(("+", "~", "hydra"))}
