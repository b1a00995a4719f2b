"""Models on made-up token sequences."""

import numpy as np
import torch

from gazebench import make_tokenizer
from gazebench.models.devices import weights_of
from gazebench.models.learner import TrainingData
from gazebench.models.neural import new_network
from gazebench.models.settings import TrainerSettings, TransformerSettings
from gazebench.store.bundle import Bundle
from tests.helpers import sequences

SMALL = TransformerSettings(layers=1, width=16, heads=2, context_len=4)


def tokenizer_of(vocab_size):
    """Any tokenizer with that many ids; 0 is continuous."""
    return make_tokenizer("vq_delta", k=vocab_size) if vocab_size else make_tokenizer("continuous")


def data_of(training, validation, vocab_size):
    return TrainingData(tokenizer_of(vocab_size), [training], [validation], [1.0], [], [])


def cycle_data(length=3000):
    """Each token is the one before plus 1 or 2, out of 5: one bit a token."""
    parts = (sequences(np.random.default_rng(seed).integers(1, 3, length).cumsum() % 5) for seed in (0, 1))
    return data_of(*parts, 5)


def fit(data, learner=SMALL, seed=0, start=None, checkpoint=None, **settings):
    trainer = TrainerSettings(**settings)
    saved = learner.fit(data, trainer, seed, start=start, checkpoint=checkpoint)
    return learner.load(saved, data.tokenizer, trainer)


def random_model(tokenizer=None, learner=None, **settings):
    """Weights large enough that every input matters."""
    tokenizer, learner = tokenizer or tokenizer_of(9), learner or TransformerSettings(**settings)
    network, generator = (
        new_network(learner.network, tokenizer.vocab_size, 0),
        torch.Generator().manual_seed(0),
    )
    for weight in network.parameters():
        weight.data = 0.3 * torch.randn(weight.shape, generator=generator)
    return learner.load(Bundle(weights_of(network), {}), tokenizer, TrainerSettings(accelerator="cpu"))
