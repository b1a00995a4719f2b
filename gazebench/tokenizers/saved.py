"""Tokenizers as versioned JSON."""

import json
from pathlib import Path
from typing import Any, TypeVar

from gazebench.atomic import write_text
from gazebench.errors import StoreError
from gazebench.events import EventInterface, Tick
from gazebench.settings import Settings, build, describe, import_path
from gazebench.tokenizers.channel import Channel
from gazebench.tokenizers.features import Feature
from gazebench.tokenizers.quantizers import Quantizer
from gazebench.tokenizers.tokenizer import Tokenizer

FORMAT = "gazebench.tokenizer"
FORMAT_VERSION = 2
S = TypeVar("S", bound=Settings)


def to_json(tokenizer: Tokenizer) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "name": tokenizer.name,
        "fitted": tokenizer.fitted,
        "own_interface": tokenizer.own_interface,
        "interface": describe(tokenizer.interface),
        "channels": [
            {
                "feature": describe(one.feature),
                "quantizer": describe(one.quantizer),
                "event_type": one.event_type,
                "every_ms": one.every_ms,
            }
            for one in tokenizer.channels
        ],
    }


def from_json(saved: dict[str, Any]) -> Tokenizer:
    if saved["format"] != FORMAT:
        raise ValueError(f"its format is {saved['format']!r}")
    if saved["format_version"] > FORMAT_VERSION:
        raise ValueError(f"format version {saved['format_version']} needs a later gazebench")
    channels = tuple(
        Channel(
            feature=_part(one["feature"], Feature),
            quantizer=_part(one["quantizer"], Quantizer),
            event_type=one["event_type"],
            every_ms=one["every_ms"],
        )
        for one in saved["channels"]
    )
    interface = _part(saved["interface"], EventInterface)
    # In format 1, only tokenizers on ticks brought their own events.
    own_interface = saved["own_interface"] if saved["format_version"] > 1 else isinstance(interface, Tick)
    return Tokenizer(saved["name"], channels, interface, saved["fitted"], own_interface)


def save_tokenizer(tokenizer: Tokenizer, path: str | Path) -> None:
    write_text(Path(path), json.dumps(to_json(tokenizer)))


def load_tokenizer(path: str | Path) -> Tokenizer:
    """Read a saved tokenizer. It runs no code: import the module of a part of your own first."""
    try:
        return from_json(json.loads(Path(path).read_bytes()))
    except (ValueError, LookupError, TypeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise StoreError(f"{path} does not open as a tokenizer: {cause}") from None


def _part(saved: dict[str, Any], base: type[S]) -> S:
    # Only classes that are already imported, so that a file cannot name code to run.
    classes = [base]
    for cls in classes:
        classes.extend(cls.__subclasses__())
    known = {import_path(cls): cls for cls in classes}
    if saved["class"] not in known:
        raise ValueError(f"its part {saved['class']} is unknown. If you trust that module, import it first")
    return build(known[saved["class"]], saved["settings"], saved["class"])
