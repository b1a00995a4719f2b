"""Shared by the benchmarks. Real recordings come from $GAZEBENCH_DATA, else from data/."""

import os
import statistics
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from gazebench import make_tokenizer
from gazebench.data.dataset import Dataset
from gazebench.data.splits import SIDES, SplitSettings, split_corpora
from gazebench.settings import preset
from gazebench.tokenizers import Sequences

DATA = Path(os.environ.get("GAZEBENCH_DATA", "data")).absolute()


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def in_turn_s(*works, repeats=7, clock=time.perf_counter):
    """The median time of each. They take turns, since a shared machine's speed drifts."""
    times_s = [[] for _ in works]
    for _ in range(repeats):
        for work, own in zip(works, times_s, strict=True):
            start_s = clock()
            work()
            own.append(clock() - start_s)
    return list(map(statistics.median, times_s))


def command(folder, *arguments, until=None, status=0):
    """Seconds until the command ends or prints `until`, and its peak memory in GB."""
    environment = os.environ | {"GAZEBENCH_DATA": str(DATA), "PYTHONUNBUFFERED": "1"}
    start, printed, lines = time.perf_counter(), None, []
    with subprocess.Popen(
        [sys.executable, "-m", "gazebench", *map(str, arguments)],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        for line in process.stdout:
            lines.append(line)
            if until and until in line:
                printed = printed or time.perf_counter()
        _, code, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(code) == status, "".join(lines)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return (printed or time.perf_counter()) - start, peak_bytes / 1e9


def seconds(value):
    """To about three digits."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def compared(work, ours_s, theirs_s):
    """A table's row."""
    ratio = theirs_s / ours_s
    return [work, seconds(ours_s), seconds(theirs_s), f"{ratio:,.{int(ratio < 100)}f}x"]


@cache
def corpus(name):
    return Dataset.from_config(preset("dataset", name) | {"root": DATA / name}).load()


def halves(name):
    """Every other person's recordings, and those of the rest: one half chooses settings, and one scores."""
    whole = corpus(name).recordings
    first = sorted({recording.participant for recording in whole})[::2]
    return [[own for own in whole if (own.participant in first) == wanted] for wanted in (True, False)]


def recordings(name):
    """Training, validation and test recordings."""
    (split,) = split_corpora([corpus(name)], SplitSettings())
    return [[corpus(name).recordings[index] for index in split.indices(side)] for side in SIDES]


def sequences(name, tokenizer=None):
    tokenizer = tokenizer or make_tokenizer()
    return [
        Sequences.of([tokenizer.encode(one).long_sequences(20) for one in side]) for side in recordings(name)
    ]
