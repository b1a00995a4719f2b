"""Training, scoring and a whole study, against the plain recipe."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import plain
from benchmarks.pages import cells, write_table
from benchmarks.timing import command, compared, median_s, recordings, seconds, sequences, timed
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


def training_s(their_models):
    """Each side's mean time to come within 0.01 bits of that recipe's best; and our last model."""
    train, validation, _ = sequences("egtea")
    tokenizer, learner = make_tokenizer(), TransformerSettings()
    data, spent_s = TrainingData(tokenizer, [train], [validation], [1.0], [], []), []
    for seed, theirs in zip(SEEDS, their_models, strict=True):
        goal = min(bits for _, bits in theirs.history) + WITHIN_BITS
        for steps in range(20, 600, 10):
            ours_s, saved = timed(learner.fit, data, TrainerSettings(max_steps=steps), seed)
            ours = learner.load(saved, tokenizer)
            if ours.bits(validation).mean() <= goal:
                break
            assert saved.facts["steps"] == steps, f"With seed {seed}, training stops above {goal:.3f} bits."
        spent_s.append([ours_s, next(at_s for at_s, bits in theirs.history if bits <= goal)])
    return np.mean(spent_s, axis=0), ours


def main():
    (train, validation, test), size = sequences("egtea"), make_tokenizer().vocab_size
    competent = [plain.train(train, validation, size, seed, plain.Competent) for seed in SEEDS]
    rows = [compared("Training on EGTEA to the competent recipe's loss", *training_s(competent)[0])]
    print(rows, flush=True)
    ours = {name: our_study(f"hydra/launcher={name}") for name in ("joblib", "basic")}
    recordings("nymeria")
    plain_s, (plain_losses, models) = timed(plain_study)
    spent_s, model = training_s(models)
    scoring_s = median_s(model.bits, test, repeats=5), median_s(plain.bits, models[-1], test, size, repeats=5)
    rows += [
        compared("Training on EGTEA to the plain recipe's loss", *spent_s),
        compared("Scoring EGTEA's test tokens", *scoring_s),
        compared(f"`{' '.join(REGRET)}`, from a cold cache", ours["joblib"][0], plain_s),
        compared("The same with `hydra/launcher=basic`, which trains on one core", ours["basic"][0], plain_s),
        ["The same command once it has finished", seconds(ours["joblib"][1]), "", ""],
    ]
    write_table("study", ["Work", "gazebench (s)", "Recipe (s)", "Ratio"], rows)
    rows = [[f"gazebench, `{name}` launcher", *cells(own[2].mean(axis=0), 3)] for name, own in ours.items()]
    header = ["Mean test loss, bits a token", "In domain", "On the target", "Target's own model"]
    write_table("study-losses", header, [*rows, ["Plain recipe", *cells(plain_losses, 3)]])


if __name__ == "__main__":
    main()
