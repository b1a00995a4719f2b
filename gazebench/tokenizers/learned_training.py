"""Trains the learned tokenizer's VQ-VAE. Nothing else among the tokenizers needs torch."""

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from gazebench.tokenizers.fitted import nearest
from gazebench.tokenizers.learned_inputs import (
    AHEAD_WEIGHTS,
    INPUT_WEIGHTS,
    INPUTS,
    POSITION,
    POSITION_SCALE_DEG,
)
from gazebench.tokenizers.learned_network import CODE_WIDTH, DECODED_TOKENS, Network, shapes

STRETCHES, STRETCH_TOKENS = 32, 16  # of a batch
OFFSET_DEG = 8.0
LEARNING_RATE, COMMITMENT = 0.01, 0.25
CODE_RATE = 0.04  # of the moving averages that the codes are
UNUSED, RESTART_SHARE = 0.04, 0.8  # a code with less than this of an even share restarts, early in training


def train(rows: np.ndarray, k: int, steps: int, seed: int) -> dict[str, np.ndarray]:
    """The network's weights, from consecutive rows of inputs with what lies ahead of each beside them."""
    threads = torch.get_num_threads()
    # Threads change the order of the sums, and so the codes.
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), torch.enable_grad():
            return _train(rows, k, steps, np.random.default_rng(seed))
    finally:
        torch.set_num_threads(threads)


def _train(rows: np.ndarray, k: int, steps: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    mean = rows.mean(axis=0, dtype=float)
    start = {
        name: rng.uniform(-1, 1, shape) / np.sqrt(shape[0])
        for name, shape in shapes(k, rows.shape[1]).items()
    } | {"mean": mean[:INPUTS], "decoder.bias": mean}
    weights = {
        name: torch.tensor(values, dtype=torch.float32, requires_grad="." in name)
        for name, values in start.items()
    }
    network, codebook = Network(weights), Codebook(weights["codes"].numpy())
    optimizer = torch.optim.AdamW([own for own in weights.values() if own.requires_grad], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=steps)
    counts_for = torch.tensor(np.concatenate([INPUT_WEIGHTS, AHEAD_WEIGHTS]) ** 2, dtype=torch.float32)
    for step in range(steps):
        first = rng.integers(len(rows) - STRETCH_TOKENS + 1, size=(STRETCHES, 1))
        batch = torch.from_numpy(_recalibrated(rows[first + np.arange(STRETCH_TOKENS)], rng))
        vectors = network.encode(batch[..., :INPUTS])
        flat = vectors.detach().numpy().reshape(-1, CODE_WIDTH)
        if step < RESTART_SHARE * steps:
            codebook.restart_unused(flat, rng)
        off_code = vectors - torch.from_numpy(codebook.learn(flat)).view_as(vectors)
        # The decoder reads the codes, and its gradient passes straight through them to the encoder.
        errors = (network.decode(vectors - off_code.detach()) - batch)[:, DECODED_TOKENS - 1 :]
        loss = (errors**2 @ counts_for).mean() + COMMITMENT * (off_code**2).sum(-1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    # Without the decoder's outputs for what lies ahead, which have done their work.
    return {name: weights[name].detach().numpy()[..., : shape[-1]] for name, shape in shapes(k).items()}


def _recalibrated(stretches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As if other people had worn the tracker. Otherwise no code would say that gaze rests elsewhere."""
    stretches[..., POSITION] += rng.normal(0, OFFSET_DEG / POSITION_SCALE_DEG, (len(stretches), 1, 2))
    return stretches


class Codebook:
    """Keeps each code, in place, at the moving average of the vectors that it is nearest to."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes, self.use = codes, np.zeros(len(codes))  # `use` is vectors a batch

    def restart_unused(self, vectors: np.ndarray, rng: np.random.Generator) -> None:
        even = len(vectors) / len(self.codes)
        unused = self.use < UNUSED * even
        self.codes[unused], self.use[unused] = rng.choice(vectors, unused.sum()), 3 * UNUSED * even

    def learn(self, vectors: np.ndarray) -> np.ndarray:
        """The nearest code to each vector, before the codes move."""
        ids = nearest(vectors, self.codes)
        chosen = self.codes[ids]
        self.use += CODE_RATE * (np.bincount(ids, minlength=len(self.use)) - self.use)
        np.add.at(self.codes, ids, ((vectors - chosen) * CODE_RATE / self.use[ids, None]).astype(np.float32))
        return chosen
