"""What the training loop is fed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from torch import Tensor

Batch = Tensor | tuple[Tensor, ...]  # on the CPU, with one row for each example


@dataclass(frozen=True)
class Batches:
    # The endless, repeatable training batches from a step on. It is pickled for other devices' processes.
    draw: Callable[[int], Iterator[Batch]]
    validation: list[list[Batch]]  # for each source
    shares: list[float]  # of each source in the validation loss
    epoch_steps: int  # about how many steps see the training data once
    windows_in_a_row: int = 1  # of a batch
