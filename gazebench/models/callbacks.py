"""The callbacks of a training: the user's, a progress bar, and one that keeps the signal handlers."""

import signal
import sys
import threading
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from tqdm import tqdm
lazy from hydra.errors import InstantiationException
lazy from hydra.utils import instantiate

from gazebench.errors import ConfigError
from gazebench.models.loop import LOGGED


def user_callbacks(configs: list[dict[str, Any]], file_prefix: str) -> list[pl.Callback]:
    """New ones for each model, since callbacks have state."""
    callbacks = [_instantiate(config) for config in configs]
    may_log_more = any(not config["_target_"].startswith("pytorch_lightning.") for config in configs)
    for callback in callbacks:
        watches = isinstance(callback, EarlyStopping | ModelCheckpoint)
        if watches and callback.monitor not in (*LOGGED, "step", "epoch", None) and not may_log_more:
            raise ConfigError(
                f"trainer.callbacks: monitor={callback.monitor} is not one of {', '.join(LOGGED)}."
            )
        if isinstance(callback, ModelCheckpoint):
            # All the models of a job or a sweep write to the one folder.
            callback.filename = f"{file_prefix}-{callback.filename or '{step}'}"
            callback.CHECKPOINT_NAME_LAST = f"{file_prefix}-last"
    return callbacks


def _instantiate(config: dict[str, Any]) -> Any:
    try:
        callback = instantiate(config, _convert_="all")
    except InstantiationException as error:
        raise ConfigError(f"trainer.callbacks: {config['_target_']}: {error.__cause__ or error}") from None
    if not isinstance(callback, pl.Callback):
        raise ConfigError(f"trainer.callbacks: {config['_target_']} is not a pytorch_lightning.Callback.")
    return callback


class Progress(pl.Callback):
    """One bar for the whole training, where Lightning's would start again after each validation."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.bar: Any = None

    def on_train_start(self, trainer: pl.Trainer, module: Any) -> None:
        self.bar = tqdm(
            desc=self.label,
            initial=trainer.global_step,
            total=trainer.max_steps,
            file=sys.stdout,
            mininterval=0.1 if sys.stdout.isatty() else 10,
            disable=not trainer.is_global_zero,
        )

    def on_train_batch_end(self, *args: Any) -> None:
        self.bar.update()

    def on_train_epoch_end(self, trainer: pl.Trainer, module: Any) -> None:
        self.bar.set_postfix(validation_bits=module.curve[-1]["validation_bits"], refresh=False)

    def on_train_end(self, *args: Any) -> None:
        self.bar.close()

    def on_exception(self, *args: Any) -> None:
        if self.bar is not None:
            self.bar.close()


class KeepSignals(pl.Callback):
    """Lightning ends a training on SIGTERM, with the status of a success. That is not for it to decide.

    submitit, for one, ignores the signal so that it can requeue the job on the SIGUSR2 that follows.
    """

    def __init__(self) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)
        self.in_worker = False

    def __reduce__(self) -> tuple[Any, ...]:
        return KeepSignals, (), {"in_worker": True}

    def on_sanity_check_start(self, *args: Any) -> None:
        if self.in_worker:  # Slurm signals every process of a job. The first one decides, and ends these.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            signal.signal(signal.SIGUSR2, signal.SIG_IGN)
        elif threading.current_thread() is threading.main_thread() and self.handler is not None:
            signal.signal(signal.SIGTERM, self.handler)

    def on_train_start(self, *args: Any) -> None:
        self.on_sanity_check_start()  # a resumed training has no sanity check
