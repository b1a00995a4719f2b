"""Training, scoring and a whole study, against the plain recipe."""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import plain
from benchmarks.timing import command, median_s, recordings, sequences, show, timed
from gazebench import make_tokenizer
from gazebench.models.learner import TrainingData
from gazebench.models.settings import TrainerSettings, TransformerSettings

SEEDS = (0, 1, 2)
REGRET = ("experiment=regret", "dataset=egtea", "target=nymeria", "split.fold=0")
LOSSES = ("ind/bits", "ood/bits", "regret/reference_bits")
WITHIN_BITS = 0.01


def plain_study():
    """Each job trains both of its models. Imports, reading, tracking and a report are not charged to it."""
    losses, egtea_models = [], []
    pairs = [("egtea", "nymeria"), ("nymeria", "egtea")]
    for name, (source, target), seed in itertools.product(["ang_delta", "vq_delta"], pairs, SEEDS):
        tokenizer = make_tokenizer(name).fit(recordings(source)[0], seed)
        size, own, other = tokenizer.vocab_size, sequences(source, tokenizer), sequences(target, tokenizer)
        model, reference = (plain.train(*data[:2], size, seed) for data in (own, other))
        scored = [(model, own), (model, other), (reference, other)]
        losses.append([plain.bits(one, data[2], size) for one, data in scored])
        if (name, source) == ("ang_delta", "egtea"):
            egtea_models.append(model)
    return np.mean(losses, axis=0), egtea_models


def our_study(*settings):
    with tempfile.TemporaryDirectory() as folder:
        first, again = (command(folder, *REGRET, *settings)[0] for _ in range(2))
        (table,) = Path(folder).glob("multirun_sweeps/*/results.csv")
        return first, again, pl.read_csv(table).select(LOSSES).to_numpy()


def training(name, their_models):
    """Both are timed to their first checkpoint within 0.01 bits of that recipe's best."""
    train, validation, test = sequences("egtea")
    tokenizer, learner = make_tokenizer(), TransformerSettings()
    data = TrainingData(tokenizer, [train], [validation], [1.0], [], [])
    size, ours_s, plain_s = tokenizer.vocab_size, 0, 0
    for seed, theirs in zip(SEEDS, their_models, strict=True):
        goal = min(bits for _, bits in theirs.history) + WITHIN_BITS
        plain_s += next(seconds for seconds, bits in theirs.history if bits <= goal)
        for steps in range(50, 600, 25):
            seconds, saved = timed(learner.fit, data, TrainerSettings(max_steps=steps), seed)
            ours = learner.load(saved, tokenizer)
            if ours.bits(validation).mean() <= goal:
                break
        else:
            seconds = float("inf")
        ours_s += seconds
    show(f"Training on EGTEA to the {name} recipe's loss", ours_s / len(SEEDS), plain_s / len(SEEDS))
    scoring_s = median_s(ours.bits, test, repeats=5), median_s(plain.bits, theirs, test, size, repeats=5)
    show("  scoring its test tokens", *scoring_s)


def main():
    ours = {name: our_study(f"hydra/launcher={name}") for name in ("basic", "joblib")}
    recordings("egtea"), recordings("nymeria")
    start = time.perf_counter()
    plain_losses, models = plain_study()
    plain_s = time.perf_counter() - start
    for name, (first, again, losses) in ours.items():
        note = ", ".join(
            f"{metric} {own:.3f} vs {other:.3f}"
            for metric, own, other in zip(LOSSES, losses.mean(axis=0), plain_losses, strict=True)
        )
        show(f"experiment=regret from a cold cache, {name} launcher", first, plain_s, note)
        show("  run again, against its first run", again, first)
    difference = np.abs(ours["basic"][2] - ours["joblib"][2]).max()
    print(f"The launchers' losses differ by at most {difference:.6f} bits.")
    training("plain", models)
    data, size = sequences("egtea")[:2], make_tokenizer().vocab_size
    training("competent", [plain.train(*data, size, seed, plain.Competent) for seed in SEEDS])
