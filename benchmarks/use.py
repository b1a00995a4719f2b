"""The CPU time of using a model, live and on a long recording.

Training is cut short, since speed does not depend on the weights.
"""

import tempfile
import time
import warnings
from functools import partial

import numpy as np
import torch

import gazebench
from benchmarks.pages import write_table
from benchmarks.timing import compared, corpus, in_turn_s
from gazebench.data.recording import make_recording

TOKENIZERS = ("recommended", "recommended_compact", "learned", "ang_delta")
LONG_DATASETS = ("egtea", "desktop", "eyenavgs", "errands")  # 23 hours, end to end


def per_sample_ms(live, recording, then=None):
    """The median and the 99th percentile of pushing one sample, and of what is `then` asked for."""
    spent_s = []
    for sample in np.c_[recording.time_ms, recording.yaw_deg, recording.pitch_deg].tolist():
        start_s = time.thread_time()
        live.push(*sample)
        if then:
            then(live)
        spent_s.append(time.thread_time() - start_s)
    return "{:.2f} / {:.2f}".format(*1000 * np.percentile(spent_s, [50, 99]))


def quickly_trained(tokenizer, attention):
    with tempfile.TemporaryDirectory() as cache:
        settings = {"model": {"attention": attention}, "trainer": {"max_steps": 1}, "cache_dir": cache}
        return gazebench.run(corpus("gear").recordings[:9], tokenizer=tokenizer, **settings).model


def long_recording(hours):
    parts, start_ms = [], 0.0
    for name in LONG_DATASETS:
        for own in corpus(name).recordings if start_ms < hours * 3.6e6 else []:
            parts.append(np.c_[own.time_ms + start_ms, own.yaw_deg, own.pitch_deg])
            start_ms += own.time_ms[-1] + 1000
    return make_recording(*np.concatenate(parts).T).until(hours * 3.6e6)


def live_rows():
    real = corpus("gear").recordings[0]
    simulated = (
        gazebench.read("sim_reading", participants=1, duration_s=20, rate_hz=hz)[0] for hz in (60, 200)
    )
    streams = [real, *simulated]
    for name in TOKENIZERS:
        tokenizer = gazebench.make_tokenizer(name).fit(corpus("gear").recordings[1:9])
        yield [f"`{name}` tokens", *(per_sample_ms(tokenizer.live(own.interval_ms), own) for own in streams)]
    for name, model in (
        ("a Transformer on `recommended`", quickly_trained("recommended", "sliding")),
        ("`pretrained`", gazebench.load_model("pretrained", "cpu")),
    ):
        model = model.with_forecaster(real, real, max_steps=1)
        times = (
            per_sample_ms(model.live(own.interval_ms), own, lambda live: live.forecast().position_deg)
            for own in streams
        )
        yield [f"A forecast's position, from {name}", *times]


def long_rows():
    for hours in (0.1, 20):
        recording = long_recording(hours)
        for name in ("ang_delta", "recommended"):
            models = (quickly_trained(name, attention) for attention in ("sliding", "full"))
            works = (partial(score_and_embed, model, recording) for model in models)
            spent_s = in_turn_s(*works, repeats=1, clock=time.process_time)
            yield compared(f"{hours:g} hours, `{name}`", *spent_s)


def score_and_embed(model, recording):
    model.score(recording)
    model.embed(recording)


def main():
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    write_table("live", ["To", "GEAR, 30 Hz", "Simulated, 60 Hz", "Simulated, 200 Hz"], list(live_rows()))
    write_table("long", ["One recording", "`sliding` (CPU-s)", "`full` (CPU-s)", "Ratio"], list(long_rows()))


if __name__ == "__main__":
    main()
