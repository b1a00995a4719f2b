"""Training any network through Lightning."""

import logging
import multiprocessing
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.loggers.logger import DummyLogger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from torch import nn

from gazebench.errors import ConfigError
from gazebench.models.batches import Batches
from gazebench.models.callbacks import KeepSignals, Progress, user_callbacks
from gazebench.models.devices import device_facts, seeded, threads, weights_of
from gazebench.models.loop import Loop
from gazebench.models.resuming import BundleIO, SaveForResuming
from gazebench.models.schedule import best_point
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.store.bundle import Bundle


def train(
    network: nn.Module,
    batches: Batches,
    settings: TrainerSettings,
    seed: int,
    *,
    name: str = "model",
    checkpoint: Path | None = None,
    progress: str | None = None,
) -> Bundle:
    """The averaged weights with the best validation loss, and facts about the training.

    `network.loss(batch)` gives the summed nats and the number of targets.
    """
    device = device_facts(settings.accelerator)
    first = next(batches.draw(0))
    rows = len(first[0] if isinstance(first, tuple) else first)
    batch_size = rows * batches.windows_in_a_row
    if rows < settings.devices:
        raise ConfigError(f"trainer.devices={settings.devices} cannot share batches of {batch_size} windows.")
    if settings.precision == "16-mixed" and device["device"] == "cpu":
        raise ConfigError("trainer.precision=16-mixed needs a GPU. On a CPU, use bf16-mixed.")
    if settings.strategy in ("ddp_fork", "ddp_notebook") and device["device"] == "cuda":
        raise ConfigError(
            f"trainer.strategy={settings.strategy} forks, and a process that has used a GPU cannot. "
            "Use trainer.strategy=ddp from a script or the command line, or one device."
        )
    callbacks = user_callbacks(settings.callbacks, f"{name}-{checkpoint.stem[:8]}" if checkpoint else name)
    callbacks.append(KeepSignals())
    plugins: list[Any] = [LightningEnvironment()]  # or Lightning takes over inside a Slurm job
    resume_from = None
    if progress:
        callbacks.append(Progress(progress))
    if checkpoint:
        storage = BundleIO(checkpoint)
        plugins.append(storage)
        callbacks.append(SaveForResuming(checkpoint))
        resume_from = checkpoint if storage.can_resume() else None
    loop = Loop(network, batches, settings, seed)
    with _contained_lightning(), threads(settings.threads), seeded(seed, device["device"]):
        _trainer(settings, device["device"], callbacks, plugins).fit(loop, ckpt_path=resume_from)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    facts = {
        "curve": loop.curve,
        "steps": loop.curve[-1]["step"],
        "best_step": best_point(loop.curve)["step"],
        "batch_size": batch_size,
        "undertrained": loop.schedule.undertrained(loop.curve),
    }
    return Bundle(weights_of(loop.best), facts | device)


def _trainer(settings: TrainerSettings, device: str, callbacks: list[Any], plugins: list[Any]) -> pl.Trainer:
    strategy = settings.strategy
    # Plain DDP would start the whole command again for each device, to wait for this model's lock for ever.
    if strategy == "ddp" or (strategy == "auto" and settings.devices > 1):
        strategy = "ddp_spawn"
    return pl.Trainer(
        accelerator=device,
        devices=settings.devices,
        strategy=strategy,
        precision=settings.precision,
        gradient_clip_val=settings.gradient_clip_val,
        max_steps=settings.max_steps,
        reload_dataloaders_every_n_epochs=1,
        num_sanity_val_steps=-1,  # the curve's first point
        use_distributed_sampler=False,
        # Some callbacks insist on a logger. What they log reaches the curve.
        logger=DummyLogger() if settings.callbacks else False,
        log_every_n_steps=1,
        enable_checkpointing=any(isinstance(callback, Checkpoint) for callback in callbacks),
        enable_model_summary=False,
        enable_progress_bar=any(isinstance(callback, pl.callbacks.ProgressBar) for callback in callbacks),
        callbacks=callbacks,
        plugins=plugins,
    )


@contextmanager
def _contained_lightning() -> Iterator[None]:
    """Lightning stays quiet, fails as the rest of gazebench does, and leaves no process behind."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    others = set(multiprocessing.active_children())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        try:
            yield
        except MisconfigurationException as error:
            raise ConfigError(f"trainer: {error}") from None
        except SystemExit as stop:
            if isinstance(stop.__context__, KeyboardInterrupt):  # Lightning turns Ctrl-C into an exit
                raise KeyboardInterrupt from None
            raise
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
