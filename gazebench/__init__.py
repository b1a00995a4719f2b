"""Gaze recordings to events, tokens and transfer measures.

The names below are the library. None imports Hydra or MLflow, and only those for models import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gazebench.data.frames import as_recording as as_recording
    from gazebench.estimator import WindowEmbedder as WindowEmbedder
    from gazebench.library import detect_events as detect_events
    from gazebench.library import make_tokenizer as make_tokenizer
    from gazebench.library import read as read
    from gazebench.models.video import FrameGaze as FrameGaze
    from gazebench.models.video import collate_frames as collate_frames
    from gazebench.notebook import run as run
    from gazebench.runner.registry import load_model as load_model
    from gazebench.tokenizers import load_tokenizer as load_tokenizer
    from gazebench.tokenizers.contract import check_tokenizer as check_tokenizer

_HOMES = {
    "FrameGaze": "models.video",
    "WindowEmbedder": "estimator",
    "as_recording": "data.frames",
    "check_tokenizer": "tokenizers.contract",
    "collate_frames": "models.video",
    "detect_events": "library",
    "load_model": "runner.registry",
    "load_tokenizer": "tokenizers",
    "make_tokenizer": "library",
    "read": "library",
    "run": "notebook",
}


def __getattr__(name: str) -> Any:
    # On first use, so that `--help` does not wait for numpy and polars.
    if name in _HOMES:
        return getattr(import_module(f"gazebench.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'gazebench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(_HOMES)
