"""The Lightning recipes that gazebench is timed against.

The plain one has a DataLoader of left-padded windows with one target each, batch 128, `nn.TransformerEncoder`
of gazebench's size, AdamW at 1e-3, and early stopping on a validation after every epoch. The competent one
learns from every position of a window, and so validates four times in an epoch.
"""

import copy
import logging
import math
import time
import warnings

import pytorch_lightning as pl
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

CONTEXT, WIDTH, BATCH, PATIENCE, MAX_EPOCHS = 16, 64, 128, 3, 50
logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")


class Plain(pl.LightningModule):
    validate_every = 1.0  # epochs

    def __init__(self, vocab_size):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size + 1, WIDTH)
        self.position = nn.Embedding(CONTEXT, WIDTH)
        # Dropout would slow each step on a CPU; without it the recipe is harder to beat on time.
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.out = nn.Linear(WIDTH, vocab_size)
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(CONTEXT))
        self.history = []  # seconds since the start, and validation bits

    def states(self, windows):
        return self.encoder(self.embedding(windows) + self.position.weight, mask=self.mask, is_causal=True)

    def forward(self, windows):
        return self.out(self.states(windows)[:, -1])

    def training_step(self, batch, _):
        return nn.functional.cross_entropy(self(batch[0]), batch[1])

    def validation_step(self, batch, _):
        self.log("bits", nn.functional.cross_entropy(self(batch[0]), batch[1]) / math.log(2))

    def on_fit_start(self):
        self.started = time.perf_counter()

    def on_validation_end(self):
        bits = float(self.trainer.callback_metrics["bits"])
        if all(bits < earlier for _, earlier in self.history):
            self.best = copy.deepcopy(self.state_dict())
        self.history.append((time.perf_counter() - self.started, bits))

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=1e-3)


class Competent(Plain):
    validate_every = 0.25

    def training_step(self, batch, _):
        targets = torch.cat([batch[0][:, 1:], batch[1][:, None]], dim=1)
        logits = self.out(self.states(batch[0])).flatten(0, 1)
        return nn.functional.cross_entropy(logits, targets.flatten(), ignore_index=self.out.out_features)


def loader(sequences, vocab_size, shuffle=False):
    stream, ends = sequences.padded(CONTEXT, vocab_size)
    windows = torch.from_numpy(stream).long().unfold(0, CONTEXT + 1, 1)[ends - CONTEXT]
    return DataLoader(TensorDataset(windows[:, :-1], windows[:, -1]), batch_size=BATCH, shuffle=shuffle)


def train(training, validation, vocab_size, seed, recipe=Plain):
    torch.manual_seed(seed)
    model = recipe(vocab_size)
    pl.Trainer(
        max_epochs=MAX_EPOCHS,
        val_check_interval=recipe.validate_every,
        callbacks=[pl.callbacks.EarlyStopping("bits", patience=PATIENCE)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        devices=1,
    ).fit(model, loader(training, vocab_size, shuffle=True), loader(validation, vocab_size))
    model.load_state_dict(model.best)
    return model.eval()


@torch.inference_mode()
def bits(model, test, vocab_size):
    batches = loader(test, vocab_size)
    nats = sum(nn.functional.cross_entropy(model(x), y, reduction="sum").item() for x, y in batches)
    return nats / len(test) / math.log(2)
