"""Gaze recordings to events, tokens and transfer measures.

The names below are the library. None imports torch, Hydra or MLflow, except that `load_model` needs torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gazebench.library import (
        as_recording,
        check_tokenizer,
        detect_events,
        load_model,
        load_tokenizer,
        make_tokenizer,
        read,
    )

__all__ = [
    "as_recording",
    "check_tokenizer",
    "detect_events",
    "load_model",
    "load_tokenizer",
    "make_tokenizer",
    "read",
]


def __getattr__(name: str) -> Any:
    # On first use, so that `--help` does not wait for numpy and polars.
    if name in __all__:
        return getattr(import_module("gazebench.library"), name)
    raise AttributeError(f"module 'gazebench' has no attribute {name!r}")
