"""Training through Lightning. What is validated and kept is a running average of the weights."""

import logging
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytorch_lightning as pl
import torch
from lightning_fabric.plugins.environments import LightningEnvironment
from pytorch_lightning.callbacks import TQDMProgressBar
from torch import Tensor

from gazebench.errors import TrainingError
from gazebench.models.averaging import Averaged
from gazebench.models.neural import NeuralModel, new_network, pick_device, threads
from gazebench.models.optimizer import MuonAdamW
from gazebench.models.settings import TrainerSettings, TransformerSettings
from gazebench.models.transformer import Transformer
from gazebench.models.windows import Windows
from gazebench.tokenizers import Sequences

CHECK_GROWTH = 0.25  # validations thin out, since losses change with the logarithm of the steps
MIN_STEPS, MIN_EPOCHS = 60, 4  # before which a flat loss may only mean that learning has not begun
DIVERGED_BITS = 5  # a model starts at the marginal distribution; this much worse, it has blown up


class NextToken(pl.LightningModule):
    def __init__(
        self, network: Transformer, settings: TrainerSettings, validation: list[Tensor], epoch_steps: int
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.network, self.settings, self.validation = network, settings, validation
        self.average = Averaged(network)
        self.best = self.average.snapshot()
        self.curve: list[dict[str, float]] = []
        self.best_step, self.best_bits = 0, math.inf
        self._losses: list[Tensor] = []
        self._next_check = self._stale_checks = 0
        self._check_steps = min(max(10, epoch_steps // 2), 50)
        self._min_steps = max(MIN_STEPS, MIN_EPOCHS * epoch_steps)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return MuonAdamW(self.network, self.settings)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch  # windows are cut on the device

    def training_step(self, windows: Tensor, index: int) -> None:
        nats, targets = self.network.loss(windows)
        loss = nats / targets
        optimizer = self.trainer.optimizers[0]
        loss.backward()
        assert isinstance(optimizer, MuonAdamW)
        optimizer.update()
        step = index + 1
        self.average.update(step)
        self._losses.append(loss.detach())  # read only at a validation, so that a GPU never waits
        if step in (self._next_check, self.settings.max_steps):
            self._validate(step)

    def on_train_start(self) -> None:
        self._validate(0)

    @torch.no_grad()
    def _validate(self, step: int) -> None:
        nats, targets = (
            sum(parts) for parts in zip(*map(self.average.network.loss, self.validation), strict=True)
        )
        bits = float(nats / targets) / math.log(2)
        self.curve.append({"step": step, "validation_bits": bits})
        if self._losses:
            train_bits = self.curve[-1]["train_bits"] = float(torch.stack(self._losses).mean()) / math.log(2)
            self._losses.clear()
            if not (math.isfinite(bits) and train_bits < self.curve[0]["validation_bits"] + DIVERGED_BITS):
                raise TrainingError(
                    f"The model diverged by step {step}. "
                    f"Lower trainer.learning_rate (now {self.settings.learning_rate})."
                )
            self.log("validation_bits", bits, prog_bar=True, logger=False)
        # Against the last check, not the best: a loss that is falling again is worth waiting for.
        falling = step == 0 or bits < self.curve[-2]["validation_bits"] - self.settings.min_gain_bits
        self._stale_checks = 0 if falling else self._stale_checks + 1
        if bits < self.best_bits:
            self.best_step, self.best_bits = step, bits
            self.best = self.average.snapshot()
        patience = self.settings.patience or math.inf
        self.trainer.should_stop = step >= self._min_steps and self._stale_checks >= patience
        self._next_check = step + max(self._check_steps, round(CHECK_GROWTH * step))


class _Steps:
    """The batches, with the length that Lightning's progress bar needs."""

    def __init__(self, windows: Windows, settings: TrainerSettings, seed: int) -> None:
        self.windows, self.settings, self.seed = windows, settings, seed

    def __len__(self) -> int:
        return self.settings.max_steps

    def __iter__(self) -> Iterator[Tensor]:
        return self.windows.training(self.settings, self.seed)


class _Progress(TQDMProgressBar):
    def __init__(self, label: str) -> None:
        super().__init__(refresh_rate=10 if sys.stdout.isatty() else 200)
        self.label = label

    def on_train_epoch_start(self, trainer: pl.Trainer, *args: Any) -> None:
        super().on_train_epoch_start(trainer, *args)
        self.train_progress_bar.set_description(self.label)


def train_transformer(
    train: Sequences,
    validation: Sequences,
    vocab_size: int,
    model: TransformerSettings,
    settings: TrainerSettings,
    seed: int,
    progress: str | None = None,
) -> NeuralModel:
    """The checkpoint with the best validation loss. `progress` labels a progress bar."""
    device = pick_device(settings.accelerator)
    network = new_network(model, vocab_size, seed)
    network.head.start_at_marginal(torch.from_numpy(train.values))
    windows = Windows(train, network, device)
    module = NextToken(
        network,
        settings,
        Windows(validation, network, device).validation(),
        windows.steps_per_epoch(settings),
    )
    with _quiet_lightning(), threads(settings.threads):
        trainer = pl.Trainer(
            accelerator=device.type,
            devices=1,
            max_epochs=1,
            logger=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=progress is not None,
            callbacks=[_Progress(progress)] if progress else [],
            plugins=[LightningEnvironment()],  # or Lightning takes over inside a Slurm job
        )
        trainer.fit(module, _Steps(windows, settings, seed))
    return NeuralModel(module.best.to(device), vocab_size, module.curve, module.best_step)


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        try:
            yield
        except SystemExit as stop:
            # Lightning turns Ctrl-C and SIGTERM into an exit, the latter with the status of a success.
            raise KeyboardInterrupt from stop
