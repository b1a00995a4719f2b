"""The Lightning module around any network with a `loss`. It validates and keeps an average of the weights.

One of Lightning's epochs is the stretch of steps between two validations.
"""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from gazebench.models.averaging import Averaged
from gazebench.models.batches import Batch, Batches
from gazebench.models.devices import reseed
from gazebench.models.optimizer import MuonAdamW
from gazebench.models.schedule import Curve, Schedule, best_point
from gazebench.models.trainer_settings import TrainerSettings

WARMUP_STEPS = 10
LOGGED = ("validation_bits", "train_bits")  # what callbacks can monitor


class Loop(pl.LightningModule):
    def __init__(self, network: Any, batches: Batches, settings: TrainerSettings, seed: int) -> None:
        super().__init__()
        self.network, self.batches, self.settings, self.seed = network.train(), batches, settings, seed
        self.schedule = Schedule(settings, batches.epoch_steps)
        self.average = Averaged(network)
        self.best = self.average.snapshot()
        self.curve: Curve = []
        self._draws: Iterator[Batch] | None = None
        self._train_losses: list[Tensor] = []

    # As part of the state, the curve is in checkpoints and comes back from other devices' processes.
    def get_extra_state(self) -> Curve:
        return self.curve

    def set_extra_state(self, curve: Curve) -> None:
        self.curve = curve

    def configure_optimizers(self) -> Any:
        optimizer = MuonAdamW(self.network, self.settings.learning_rate, self.settings.weight_decay)
        warmup = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, (step + 1) / WARMUP_STEPS))
        return [optimizer], [{"scheduler": warmup, "interval": "step", "name": "learning_rate"}]

    def train_dataloader(self) -> Stretch:
        self._draws = self._draws or map(self._own_rows, self.batches.draw(self.global_step))
        return Stretch(lambda: self._draws, self.schedule.steps_to_validation(self.global_step))

    def val_dataloader(self) -> Stretch:
        numbered = [(source, batch) for source, part in enumerate(self.batches.validation) for batch in part]
        return Stretch(lambda: numbered, len(numbered))

    def teardown(self, stage: str) -> None:
        """A trainer and its module wait for the garbage collector, and must not hold the data until then."""
        del self.batches, self._draws

    def on_train_batch_start(self, batch: Batch, index: int) -> None:
        if index == 0:  # dropout then draws the same after a resume
            reseed(hash((self.seed, self.global_step, self.global_rank)) % 2**63, self.device)

    def training_step(self, batch: Batch, index: int) -> Tensor:
        nats, count = self.network.loss(batch)
        if self.trainer.world_size > 1:  # rows differ in their padding, and each target must weigh the same
            count = self.trainer.strategy.reduce(torch.as_tensor(count, device=self.device).float())
        loss = nats / count
        self._train_losses.append(loss.detach())  # read only at a validation, so that a GPU never waits
        return loss

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        self.average.update(self.global_step + 1)  # Lightning counts the step once this returns

    def on_validation_start(self) -> None:
        for own, latest in zip(self.average.buffers(), self.network.buffers(), strict=True):
            own.copy_(latest)
        self._sums = torch.zeros(len(self.batches.shares), 2, dtype=torch.float64, device=self.device)

    def validation_step(self, numbered: tuple[int, Batch], index: int) -> None:
        source, batch = numbered
        nats, count = self.average.network.loss(batch)
        self._sums[source, 0] += nats
        self._sums[source, 1] += count

    def on_validation_epoch_end(self) -> None:
        nats, counts = self._sums.T
        losses = {"validation_bits": (nats / counts) @ nats.new_tensor(self.batches.shares)}
        if self._train_losses:
            losses["train_bits"] = torch.stack(self._train_losses).mean()
            self._train_losses.clear()
        # Averaged over devices, so that they all stop together.
        bits = {
            name: float(self.trainer.strategy.reduce(loss)) / math.log(2) for name, loss in losses.items()
        }
        from_callbacks = {
            name: float(value) for name, value in self.trainer.callback_metrics.items() if value.isfinite()
        }
        self.curve.append({"step": self.global_step} | from_callbacks | bits)
        self.schedule.refuse_divergence(self.curve)
        self.log_dict(bits, logger=False)
        if best_point(self.curve) is self.curve[-1]:
            self.best.load_state_dict(self.average.network.state_dict())
        if self.schedule.should_stop(self.curve):
            self.trainer.should_stop = True

    def _own_rows(self, batch: Batch) -> Batch:
        """Devices share each batch, so their number does not change what a step means."""
        devices = self.trainer.world_size
        if devices == 1:
            return batch
        if isinstance(batch, tuple):
            return tuple(part[self.global_rank :: devices] for part in batch)
        return batch[self.global_rank :: devices]


class Stretch:
    """The next batches, with the length that Lightning needs."""

    def __init__(self, batches: Callable[[], Any], length: int) -> None:
        self.batches, self.length = batches, length

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Any]:
        return islice(self.batches(), self.length)
