"""Every reader, tokenizer and evaluation, on a small input and a large one."""

import tempfile
from functools import partial
from pathlib import Path

import gazebench
from benchmarks.timing import command, corpus, show, timed
from tests.data import writers
from tests.helpers import TOKENIZERS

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


def main():
    for name, (file, write) in FILES.items():
        for samples in (2000, 200_000):
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder, file), writers.gaze_path(samples=samples))
                show(f"read {name}, {samples:,} samples", timed(gazebench.read, name, folder)[0])
    for name in TOKENIZERS:
        for dataset in ("nymeria", "egtea"):
            recordings = corpus(dataset).recordings
            fit_s, tokenizer = timed(gazebench.make_tokenizer(name).fit, recordings)
            encode_s = timed(list, map(tokenizer.encode, recordings))[0]
            show(f"detect and encode {name}, {dataset}", encode_s, note=f"fit {fit_s:.2f} s")
    for dataset in ("nymeria", "egtea"):
        with tempfile.TemporaryDirectory() as folder:
            run = partial(command, folder, f"dataset={dataset}", "track=false")
            for setting in ("task=tokenize", "model=ngram", "eval=transfer"):
                show(f"{setting}, {dataset}", run(setting)[0])
            for setting in ("eval=order", "eval=probes", "eval=forecast"):
                show(f"{setting}, {dataset}, the model cached", run(setting)[0])
