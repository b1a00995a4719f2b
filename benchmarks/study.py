"""Training, scoring and a whole study, against the plain recipe."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import plain
from benchmarks.pages import cells, write_table
from benchmarks.timing import command, compared, in_turn_s, recordings, seconds, sequences, timed
from gazebench import make_tokenizer
from gazebench.models.learner import TrainingData
from gazebench.models.settings import TrainerSettings, TransformerSettings

SEEDS = (0, 1, 2)
DATASETS = ("egtea", "nymeria")
REGRET = ("experiment=regret", "dataset=egtea", "target=nymeria", "split.fold=0")
LOSSES = ("ind/bits", "ood/bits", "regret/reference_bits")
WITHIN_BITS = 0.01


def plain_job(name, source, target):
    """It trains both of its models. Gives its losses, and the source's model."""
    tokenizer = make_tokenizer(name).fit(recordings(source)[0], SEEDS[0])
    size, own, other = tokenizer.vocab_size, sequences(source, tokenizer), sequences(target, tokenizer)
    model, reference = (plain.train(*data[:2], size, SEEDS[0]) for data in (own, other))
    scored = [(model, own), (model, other), (reference, other)]
    return [plain.bits(one, data[2], size) for one, data in scored], model


def our_study():
    with tempfile.TemporaryDirectory() as folder:
        first, again = (command(folder, *REGRET)[0] for _ in range(2))
        (table,) = Path(folder).glob("multirun_sweeps/*/results.csv")
        return first, again, pl.read_csv(table).filter(seed=SEEDS[0]).select(LOSSES).to_numpy().mean(axis=0)


def training_s(their_models):
    """Each side's mean time to come within 0.01 bits of that recipe's best; and our last model."""
    train, validation, _ = sequences("egtea")
    tokenizer, learner = make_tokenizer(), TransformerSettings()
    data, spent_s = TrainingData(tokenizer, [train], [validation], [1.0], [], []), []
    for seed, theirs in zip(SEEDS, their_models, strict=False):
        goal = min(bits for _, bits in theirs.history) + WITHIN_BITS
        for steps in range(20, 600, 20):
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
    recordings("nymeria")
    # Our whole study takes turns with the recipe's jobs of the first seed. Other seeds only repeat its work.
    ours, theirs = [], []
    for name, pair in itertools.product(["ang_delta", "vq_delta"], itertools.permutations(DATASETS)):
        theirs.append(timed(plain_job, name, *pair))
        ours.append(our_study())
        print(name, *pair, theirs[-1][0], ours[-1], flush=True)
    first_s, again_s, losses = (np.mean(column, axis=0) for column in zip(*ours, strict=True))
    plain_s = sum(job_s for job_s, _ in theirs)
    plain_losses = np.mean([own for _, (own, _) in theirs], axis=0)
    _, (_, egtea_model) = theirs[0]
    spent_s, model = training_s([egtea_model])
    scoring_s = in_turn_s(lambda: model.bits(test), lambda: plain.bits(egtea_model, test, size))
    rows += [
        compared("Training on EGTEA to the plain recipe's loss", *spent_s),
        compared("Scoring EGTEA's test tokens", *scoring_s),
        compared(f"`{' '.join(REGRET)}`, from a cold cache", first_s, len(SEEDS) * plain_s),
        ["The same command once it has finished", seconds(again_s), "", ""],
    ]
    write_table("study", ["Work", "gazebench (s)", "Recipe (s)", "Ratio"], rows)
    header = [
        "Mean test loss of the first seed, bits a token",
        "In domain",
        "On the target",
        "Target's own model",
    ]
    write_table(
        "study-losses", header, [["gazebench", *cells(losses, 2)], ["Plain recipe", *cells(plain_losses, 2)]]
    )


if __name__ == "__main__":
    main()
