"""The CPU time of using a model, live and on a long recording: the speed tables of docs/models.md.

python -m benchmarks.use [--hours 20] [--attention sliding]

Training is cut short, since speed does not depend on the weights.
"""

import argparse
import tempfile
import time
import warnings

import numpy as np

import gazebench
from benchmarks.timing import corpus
from gazebench.data.recording import make_recording

TOKENIZERS = ("recommended", "recommended_compact", "ang_delta")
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
    return "{:.3f} / {:.3f}".format(*1000 * np.percentile(spent_s, [50, 99]))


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


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hours", type=float, default=1)
    parser.add_argument("--attention", nargs="+", default=["full", "sliding"])
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    real = corpus("gear").recordings[0]
    streams = [
        real,
        *(gazebench.read("sim_reading", participants=1, duration_s=20, rate_hz=hz)[0] for hz in (60, 200)),
    ]
    print("A live sample, median / 99th percentile in ms: GEAR at 30 Hz, simulated at 60 and 200 Hz")
    for name in TOKENIZERS:
        tokenizer = gazebench.make_tokenizer(name)
        print(
            f"  {name:30}",
            *(per_sample_ms(tokenizer.live(own.interval_ms), own) for own in streams),
            sep=" | ",
        )
    models = quickly_trained("recommended", "full"), gazebench.load_model("pretrained", "cpu")
    for name, model in zip(("recommended", "pretrained"), models, strict=True):
        model = model.with_forecaster(real, real, max_steps=1)
        times = (
            per_sample_ms(model.live(own.interval_ms), own, lambda live: live.forecast().position_deg)
            for own in streams
        )
        print(f"  {name + ', to a forecast':30}", *times, sep=" | ", flush=True)
    recording = long_recording(options.hours)
    print(f"CPU-seconds for score and embed on one recording of {recording.duration_s / 3600:.1f} hours")
    for name in ("recommended", "ang_delta"):
        for attention in options.attention:
            model, spent_s = quickly_trained(name, attention), []
            for function in (model.score, model.embed):
                start_s = time.process_time()
                count = len(function(recording))
                spent_s.append(time.process_time() - start_s)
            print(
                f"  {name:12} {attention:8} {count:9,} tokens {spent_s[0]:7.2f} {spent_s[1]:7.2f}", flush=True
            )


if __name__ == "__main__":
    main(None)
