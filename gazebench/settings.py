"""The base of every configurable part, and how a part is built from a map of settings."""

import difflib
import pkgutil
import sys
from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from gazebench.errors import ConfigError

CONF = Path(str(files("gazebench.conf")))


class Settings(BaseModel):
    """Immutable, and checked when made: unknown names and impossible values are refused."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


def build[S: Settings](cls: type[S], values: Mapping[str, Any], where: str) -> S:
    """Make `cls` from `values`. Errors name each setting as `where.name`."""
    try:
        return cls(**values)
    except ValidationError as error:
        raise ConfigError("\n".join(_explain(cls, problem, where) for problem in error.errors())) from None


def _explain(cls: type[Settings], problem: Mapping[str, Any], where: str) -> str:
    path = [str(step) for step in problem["loc"][:1]]
    name = ".".join(filter(None, [where, *path]))
    if problem["type"] == "extra_forbidden":
        return f"{name} is not a setting of {cls.__name__}.{suggest(path[0], cls.model_fields)}"
    cause = problem["msg"].removeprefix("Value error, ")
    if not path or problem["type"] == "missing":
        return f"{name}: {cause}"
    return f"{name}: {cause} (got {problem['input']!r})"


def suggest(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def locate[S: Settings](import_path: Any, base: type[S], where: str) -> type[S]:
    """The subclass of `base` that a config names, such as `my_module.MyReader`."""
    module, _, name = str(import_path).rpartition(".")
    try:  # pkgutil would first search the disk for a module of the class's name
        found = getattr(sys.modules.get(module), name, None) or pkgutil.resolve_name(str(import_path))
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"{where}: cannot import {import_path!r} ({error})") from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ConfigError(f"{where}: {import_path!r} is not a {base.__name__}")
    return found


def import_path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def describe(part: Settings) -> dict[str, Any]:
    """A part as plain JSON values."""
    return {"class": import_path(type(part)), "settings": part.model_dump(mode="json")}


def take(values: dict[str, Any], cls: type[Settings]) -> dict[str, Any]:
    """Remove and return the entries that `cls` has fields for, so one flat map can set several parts."""
    return {name: values.pop(name) for name in list(values) if name in cls.model_fields}


def preset(group: str, name: str, parts: Mapping[str, str] | None = None) -> dict[str, Any]:
    """A YAML file with its `defaults` merged in as Hydra would, for library users who do not load it.

    `name` is a shipped file's, or a path that ends in `.yaml`. `parts` replaces choices in its defaults.
    """
    unused, folders = dict(parts or {}), [CONF / group]
    if name.endswith(".yaml"):
        if not Path(name).is_file():
            raise ConfigError(f"There is no {group} file {name}.")
        folders, name = [Path(name).parent, *folders], Path(name).stem
    config = _compose(folders, group, name, unused)
    if unused:
        raise ConfigError(f"{group} {name} has no {min(unused)} in its defaults, so none can be swapped.")
    return config


_parse_yaml = lru_cache(yaml.safe_load)  # parsing takes longer than finding a recording's events


def _compose(folders: list[Path], group: str, name: str, choices: dict[str, str]) -> dict[str, Any]:
    if not (found := [file for folder in folders if (file := folder / f"{name}.yaml").is_file()]):
        known = {file.stem for folder in folders for file in folder.glob("*.yaml")}
        raise ConfigError(f"There is no {group} named {name!r}. Choose from: {', '.join(sorted(known))}")
    own = deepcopy(_parse_yaml(found[0].read_bytes()))
    entries = own.pop("defaults", [])
    for entry in entries:
        if isinstance(entry, dict) and (key := next(iter(entry))).startswith("override "):
            choices.setdefault(key.removeprefix("override "), entry[key])
    config: dict[str, Any] = {}
    for entry in entries if "_self_" in entries else [*entries, "_self_"]:
        if isinstance(entry, str):
            config = merge(config, own if entry == "_self_" else _compose(folders, group, entry, choices))
        elif not (part := next(iter(entry))).startswith("override "):
            choice, inside = choices.pop(part, entry[part]), [folder / part for folder in folders]
            config = merge(config, _compose(inside, f"{group}/{part}", choice, {}))
    return config


def merge(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """As Hydra merges files: maps are joined at every depth, and any other value is replaced."""
    maps = [key for key in second if isinstance(first.get(key), dict) and isinstance(second[key], dict)]
    return first | second | {key: merge(first[key], second[key]) for key in maps}
