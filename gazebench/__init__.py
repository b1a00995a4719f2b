"""Gaze recordings to events, tokens and transfer measures.

The names below are the library. None imports Hydra or MLflow, and only those for models import torch.
Each loads on first use, so that `--help` does not wait for numpy and polars.
"""

lazy from gazebench.data.frames import as_recording
lazy from gazebench.estimator import WindowEmbedder
lazy from gazebench.library import detect_events, make_tokenizer, read
lazy from gazebench.models.video import FrameGaze, collate_frames
lazy from gazebench.notebook import run
lazy from gazebench.runner.registry import load_model
lazy from gazebench.tokenizers import load_tokenizer
lazy from gazebench.tokenizers.contract import check_tokenizer

__all__ = [
    "FrameGaze",
    "WindowEmbedder",
    "as_recording",
    "check_tokenizer",
    "collate_frames",
    "detect_events",
    "load_model",
    "load_tokenizer",
    "make_tokenizer",
    "read",
    "run",
]
