"""Every reader, tokenizer and evaluation, on a small input and a large one."""

import tempfile
from functools import partial
from pathlib import Path

import gazebench
from benchmarks.pages import write_table
from benchmarks.timing import command, corpus, in_turn_s, seconds, timed
from tests.data import writers
from tests.helpers import TOKENIZERS

DATASETS = ("nymeria", "egtea")
FILES = {
    "table": ("a.csv", writers.write_table),
    "aria": ("a/general_eye_gaze.csv", writers.write_aria),
    "begaze": ("a.txt", writers.write_begaze),
    "pupil_cloud": ("a/gaze.csv", writers.write_pupil_cloud),
    "pupil_core": ("a/gaze_positions.csv", writers.write_pupil_core),
    "tobii": ("a/gazedata.gz", writers.write_tobii3),
    "gear": ("GEAR2/GazeData/RawGazeData/01_Reading.csv", writers.write_gear),
    "eyenavgs": ("room/user1_room.csv", writers.write_eyenavgs),
}


def reading_rows():
    for name, (file, write) in FILES.items():
        spent_s = []
        for samples in (2000, 200_000):
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder, file), writers.gaze_path(samples=samples))
                spent_s += in_turn_s(partial(gazebench.read, name, folder))
        yield [f"Read `{name}`", *map(seconds, spent_s)]


def encoding_rows():
    for name in TOKENIZERS:
        spent_s = []
        for dataset in DATASETS:
            recordings = corpus(dataset).recordings
            spent_s.append(
                timed(list, map(gazebench.make_tokenizer(name).fit(recordings).encode, recordings))[0]
            )
        yield [f"Find events and encode `{name}`", *map(seconds, spent_s)]


def command_rows():
    """In one cache, so the last ones find their model trained."""
    with tempfile.TemporaryDirectory() as folder:
        for setting in (
            "task=tokenize",
            "model=ngram",
            "eval=transfer",
            "eval=order",
            "eval=probes",
            "eval=forecast",
        ):
            spent_s = (command(folder, f"dataset={name}", "track=false", setting)[0] for name in DATASETS)
            yield [f"The command `{setting}`", *map(seconds, spent_s)]


def main():
    write_table(
        "stages", ["Seconds to", "Small", "Large"], [*reading_rows(), *encoding_rows(), *command_rows()]
    )


if __name__ == "__main__":
    main()
