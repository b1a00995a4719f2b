"""The forecast head: a small network that gives a mixture of logistics over displacement cells."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gazebench.models.averaging import Averaged
from gazebench.models.devices import seeded, threads

COMPONENTS, HIDDEN = 8, 128
BATCH, LEARNING_RATE, WEIGHT_DECAY = 256, 0.003, 1.0
MAX_STEPS, PATIENCE = 6000, 2
MARGINAL_QUERIES = 20_000
COLUMNS_AT_ONCE = 128


def mixture_nats(weight: Tensor, mean: Tensor, log_scale: Tensor, cells: Tensor) -> Tensor:
    """`weight` is (n, components) logits; `mean` and `log_scale` are (n, 2, components), in cells."""
    inverse = (-log_scale.clamp(-3, 8)).exp()
    z = (cells[..., None] - mean) * inverse
    # The logistic's mass over a cell, in a form that holds far out in the tails.
    log_mass = F.logsigmoid(z + inverse / 2) + F.logsigmoid(inverse / 2 - z) + (-torch.expm1(-inverse)).log()
    return -(log_mass.sum(-2) + weight.log_softmax(-1)).logsumexp(-1)


class Head(nn.Module):
    """Starts as the mixture `base`, shape (5, components), and learns how inputs should change it."""

    def __init__(self, inputs: int, base: Tensor) -> None:
        super().__init__()
        self.base = base
        out = nn.Linear(HIDDEN, base.numel())
        nn.init.zeros_(out.weight)
        nn.init.zeros_(out.bias)
        self.layers = nn.Sequential(
            nn.Linear(inputs, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, HIDDEN), nn.GELU(), out
        )

    def forward(self, inputs: Tensor, cells: Tensor) -> Tensor:
        return _changed_nats(self.base, self.layers(inputs).unflatten(1, self.base.shape), cells)


def _changed_nats(base: Tensor, change: Tensor, cells: Tensor) -> Tensor:
    # Means move in units of their component's scale, so that all outputs are of one size.
    mean = base[1:3] + change[:, 1:3] * base[3:].exp()
    return mixture_nats(base[0] + change[:, 0], mean, base[3:] + change[:, 3:], cells)


@threads(1)
def fit_marginal(cells: np.ndarray) -> np.ndarray:
    """The head with no input. It is fitted to convergence, or further training would pass for gain."""
    rng = np.random.default_rng(0)
    sample = _tensor(rng.permutation(cells)[:MARGINAL_QUERIES])
    spread = sample.abs().quantile(torch.linspace(0.1, 0.95, COMPONENTS), dim=0).T + 0.3
    start = torch.cat(
        [torch.zeros(1, COMPONENTS), 0.3 * spread * _tensor(rng.normal(size=spread.shape)), spread.log()]
    )
    change = torch.zeros(1, *start.shape, requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [change], max_iter=150, tolerance_change=1e-6, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        nats = _changed_nats(start, change, sample).mean()
        nats.backward()
        return nats

    optimizer.step(loss)
    moved = change.detach()[0]
    moved[1:3] *= start[3:].exp()
    base = start + moved
    base[3:] = base[3:].clamp(-3, 8)
    return base.numpy()


def marginal_bits(base: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return _bits(_changed_nats(_tensor(base), torch.zeros(1, *base.shape), _tensor(cells)))


@threads(1)
def fit_head(
    base: np.ndarray, inputs: Sequence[np.ndarray], cells: Sequence[np.ndarray], seed: int
) -> np.ndarray:
    """From training, validation and test arrays: each test query's bits.

    `inputs` are standardised in place, since each copy of a wide model's states takes 300 MB.
    """
    blocks = np.split(inputs[0], range(COLUMNS_AT_ONCE, inputs[0].shape[1], COLUMNS_AT_ONCE), axis=1)
    mean, std = inputs[0].mean(axis=0), np.concatenate([block.std(axis=0) for block in blocks]) + 1e-3
    for x in inputs:
        x -= mean
        x /= std
    train, validation, test = (
        (torch.from_numpy(x).float().clamp_(-10, 10), _tensor(y)) for x, y in zip(inputs, cells, strict=True)
    )
    with seeded(seed):
        head = Head(train[0].shape[1], _tensor(base))
    average = Averaged(head)
    best, best_bits = average.snapshot(), _bits(average.network(*validation)).mean()
    optimizer = torch.optim.AdamW(head.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    generator = torch.Generator().manual_seed(seed)
    next_check, stale_checks = 25, 0
    for step in range(1, MAX_STEPS + 1):
        rows = torch.randint(len(train[0]), (BATCH,), generator=generator)
        head(train[0][rows], train[1][rows]).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        average.update(step)
        if step in (next_check, MAX_STEPS):
            bits = _bits(average.network(*validation)).mean()
            stale_checks = 0 if bits < best_bits - 0.002 else stale_checks + 1
            if bits < best_bits:
                best, best_bits = average.snapshot(), bits
            if stale_checks == PATIENCE:
                break
            next_check += max(25, step // 4)
    return _bits(best(*test))


def _tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


def _bits(nats: Tensor) -> np.ndarray:
    return nats.numpy().astype(float) / math.log(2)
