"""Stages against the libraries that people use for them, and the commands that must feel instant."""

import tempfile
import warnings

import numpy as np
import polars as pl
import pymovements
from nltk.lm import KneserNeyInterpolated
from nltk.lm.preprocessing import padded_everygram_pipeline

import gazebench
from benchmarks.timing import DATA, command, median_s, sequences, show, timed
from gazebench.data.readers import shared_table
from gazebench.models.ngram import kneser_ney_bits
from gazebench.tokenizers import Sequences

NLTK_TEST_TOKENS = 2000  # its time grows with their number, so all 20,000 would flatter us


def our_events():
    shared_table._parsed.cache_clear()  # a user reads once, so a repeat may not reuse the table of actions
    return [gazebench.detect_events(one) for one in gazebench.read("egtea", DATA / "egtea")]


# A screen of this size and distance is the scene camera's 60 degrees.
CAMERA = pymovements.Experiment(1280, 960, 128, 96, 110.85, origin="upper left", sampling_rate=30)


def own_reader(path):
    return pymovements.gaze.from_begaze(path, experiment=CAMERA)


def hand_written_reader(path):
    """The quickest way in that we found: three columns, read with polars."""
    eye = "L" if path.name.startswith("OP") else "B"
    pixels = [f"{eye} POR X [px]", f"{eye} POR Y [px]"]
    table = pl.read_csv(path, separator="\t", comment_prefix="#", columns=["Time", *pixels])
    table = table.unique("Time").sort("Time").with_columns(pl.col("Time") // 1000)
    return pymovements.Gaze(table, CAMERA, time_column="Time", time_unit="ms", pixel_columns=pixels)


def pymovements_events(read):
    """It is not asked for saccades, event positions or validity, all of which ours include."""
    for path in sorted((DATA / "egtea").rglob("gaze_data/*.txt")):
        gaze = read(path)
        gaze.pix2deg()
        gaze.pos2vel("preceding")
        gaze.detect("ivt", minimum_duration=1, timesteps=np.arange(len(gaze.samples)))


def nltk_bits(train, test, order):
    model = KneserNeyInterpolated(order, discount=0.75)
    texts = [part.astype(str).tolist() for part in np.split(train.values, np.cumsum(train.lengths)[:-1])]
    model.fit(*padded_everygram_pipeline(order, texts))
    words = ["<s>"] * (order - 1) + test.values.astype(str).tolist()
    return [
        model.score(words[end], tuple(words[end - order + 1 : end])) for end in range(order - 1, len(words))
    ]


def main():
    with warnings.catch_warnings(action="ignore"):
        ours_s = median_s(our_events)
        show(
            "EGTEA files to I-VT events, against pymovements",
            ours_s,
            timed(pymovements_events, own_reader)[0],
        )
        show(
            "  with a hand-written reader for pymovements",
            ours_s,
            median_s(pymovements_events, hand_written_reader),
        )
    train, _, test = sequences("egtea")
    test = Sequences(test.values[:NLTK_TEST_TOKENS], np.array([NLTK_TEST_TOKENS]), np.array([0]))
    ours_s = median_s(kneser_ney_bits, train, test, gazebench.make_tokenizer().vocab_size, [3])
    show("Kneser-Ney trigram fit and score, against NLTK", ours_s, timed(nltk_bits, train, test, 3)[0])
    with tempfile.TemporaryDirectory() as folder:
        for argument, status in (("--help", 0), ("tokenizer.grid=[0,9]", 1), ("dataset=ritw_seattle", 1)):
            arguments = [argument, f"data_root={folder}"]
            show(argument, np.median([command(folder, *arguments, status=status)[0] for _ in range(3)]))
        show(
            "eval=health on EGTEA, until its table",
            command(folder, "dataset=egtea", "eval=health", until="Zero-token")[0],
        )
        show("The default job, with MLflow", command(folder, "cache_dir=cold")[0])
