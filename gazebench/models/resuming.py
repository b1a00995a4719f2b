"""A long training's last checkpoint. It is a bundle, so that reading it runs no code."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.io import TorchCheckpointIO

from gazebench.atomic import write_bytes
from gazebench.errors import StoreError
from gazebench.store.bundle import Bundle, read_bundle

EVERY_S = 20.0  # a shorter training is not worth a file


class SaveForResuming(pl.Callback):
    """Saves before an epoch's first step. From an epoch's end, Lightning would call its last hooks twice."""

    def __init__(self, path: Path) -> None:
        self.path, self.every_s = path, EVERY_S

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        self.saved_at = time.monotonic()

    def on_train_batch_start(self, trainer: pl.Trainer, module: Any, batch: Any, index: int) -> None:
        if index == 0 and trainer.strategy.broadcast(time.monotonic() - self.saved_at >= self.every_s):
            trainer.save_checkpoint(self.path, weights_only=False)
            self.saved_at = time.monotonic()


class BundleIO(TorchCheckpointIO):
    """A bundle at `path`. The checkpoints of users' callbacks stay in Lightning's own format."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    def can_resume(self) -> bool:
        with suppress(StoreError):
            return bool(read_bundle(self.path))
        return False

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *args: Any, **kwargs: Any) -> None:
        if Path(path) != self.path:
            return super().save_checkpoint(checkpoint, path, *args, **kwargs)
        # A callback whose state is more than tensors and plain values starts afresh.
        callbacks = {name: state for name, state in checkpoint["callbacks"].items() if _is_plain(state)}
        arrays: dict[str, np.ndarray] = {}
        facts = {"checkpoint": _flatten(checkpoint | {"callbacks": callbacks}, arrays)}
        write_bytes(self.path, Bundle(arrays, facts).to_bytes())

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        if Path(path) != self.path:
            return super().load_checkpoint(path, *args, **kwargs)
        saved = read_bundle(self.path)
        return _unflatten(saved.facts["checkpoint"], saved.arrays)


def _flatten(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON, with its tensors moved into `arrays`."""
    if isinstance(value, torch.Tensor):
        name = str(len(arrays))
        arrays[name] = value.numpy(force=True).ravel()
        return {"tensor": name, "shape": list(value.shape)}
    if isinstance(value, dict):  # as pairs, since keys may be numbers
        return {"pairs": _flatten(list(value.items()), arrays)}
    if isinstance(value, list | tuple):
        return [_flatten(part, arrays) for part in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"a checkpoint cannot hold a {type(value).__name__}")


def _unflatten(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return [_unflatten(part, arrays) for part in value]
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return dict(_unflatten(value["pairs"], arrays))
    return torch.tensor(arrays[value["tensor"]]).reshape(value["shape"])


def _is_plain(value: Any) -> bool:
    try:
        _flatten(value, {})
    except TypeError:
        return False
    return True
