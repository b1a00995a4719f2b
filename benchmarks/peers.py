"""Stages against the libraries that people use for them, and the commands that must feel instant."""

import tempfile
import time
import warnings
from functools import partial

import numpy as np
import polars as pl
import pymovements
import torch
from nltk.lm import KneserNeyInterpolated
from nltk.lm.preprocessing import padded_everygram_pipeline
from sktime.transformations.panel.rocket import MiniRocketMultivariate

import gazebench
from benchmarks.pages import write_table
from benchmarks.timing import (
    DATA,
    command,
    compared,
    corpus,
    in_turn_s,
    seconds,
    sequences,
    timed,
)
from gazebench.data.readers import shared_table
from gazebench.evaluation import baselines
from gazebench.models.ngram import kneser_ney_bits
from gazebench.tokenizers import Sequences

NLTK_TEST_TOKENS = 2000  # its time grows with their number, so all 20,000 would flatter us


def our_events(dataset, folder):
    shared_table._parsed.cache_clear()  # a user reads once, so a repeat may not reuse the table of actions
    return [gazebench.detect_events(one) for one in gazebench.read(dataset, DATA / folder)]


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


def embedding_s():
    """MiniRocket is given its channels ready made, and is compiled and fitted before the clock starts."""
    model, recordings = gazebench.load_model("pretrained", "cpu"), corpus("desktop").recordings
    starts_ms = 10_000 * np.arange(30)
    shape = len(recordings) * len(starts_ms), 5, 300
    channels = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    rocket = MiniRocketMultivariate(baselines.KERNELS, n_jobs=1).fit(channels[:50])
    rocket.transform(channels[:2])
    torch.set_num_threads(1)  # only now, since numba resets OpenMP's threads when it starts
    return in_turn_s(
        lambda: [model.embed_windows(own, starts_ms, starts_ms + 10_000) for own in recordings],
        lambda: rocket.transform(channels),
        clock=time.process_time,
    )


def peer_rows():
    yield compared("Four hours to 10 s window vectors, on one core; MiniRocket's transform", *embedding_s())
    ours_s, labelled_s, theirs_s = in_turn_s(
        partial(our_events, "begaze", "egtea/gaze_data"),
        partial(our_events, "egtea", "egtea"),
        partial(pymovements_events, hand_written_reader),
        repeats=21,
    )
    work = "EGTEA's gaze files to I-VT events; pymovements"
    yield compared(f"{work} fed by polars", ours_s, theirs_s)
    yield compared("The same, while gazebench also reads the table of actions", labelled_s, theirs_s)
    yield compared(f"{work} with its own reader", ours_s, timed(pymovements_events, own_reader)[0])
    train, _, test = sequences("egtea")
    test = Sequences(test.values[:NLTK_TEST_TOKENS], np.array([NLTK_TEST_TOKENS]), np.array([0]))
    (ours_s,) = in_turn_s(partial(kneser_ney_bits, train, test, gazebench.make_tokenizer().vocab_size, [3]))
    yield compared(
        "A Kneser-Ney trigram model, fitted and scored; NLTK", ours_s, timed(nltk_bits, train, test, 3)[0]
    )


def command_rows():
    for title, arguments, options in (
        ("`--help`", ["--help"], {}),
        ("Refusing a bad setting", ["tokenizer.grid=[0,9]"], {"status": 1}),
        ("Refusing a missing dataset", ["dataset=ritw_seattle", "data_root=."], {"status": 1}),
        (
            "`dataset=egtea eval=health`, until its table",
            ["dataset=egtea", "eval=health"],
            {"until": "Zero-token"},
        ),
        ("The default job", [], {}),
    ):
        spent_s = []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as folder:
                spent_s.append(command(folder, *arguments, **options)[0])
        yield [title, seconds(np.median(spent_s))]


def main():
    warnings.simplefilter("ignore")
    write_table("commands", ["Command", "Seconds"], list(command_rows()))
    write_table("peers", ["Work; peer", "gazebench (s)", "Peer (s)", "Ratio"], list(peer_rows()))


if __name__ == "__main__":
    main()
