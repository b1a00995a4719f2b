"""Forecasts and generated gaze against real gaze: the tables and the figure of docs/models.md.

python -m benchmarks.forecasts [--model FOLDER_OR_pretrained] [--figure docs/generated.png]

Without --model, it trains `recommended` on GEAR. Choose settings with --validation, which scores GEAR's
validation people and the other half of the people of each other corpus.
"""

import argparse
import tempfile
import warnings

import numpy as np

import gazebench
from benchmarks.timing import corpus
from gazebench.data.recording import FIXATION, SACCADE
from gazebench.data.splits import SIDES, SplitSettings, split_corpora
from gazebench.evaluation.queries import make_queries

SOURCE, OTHERS = "gear", ("egtea", "eyenavgs", "desktop", "errands", "nymeria")
HORIZONS_MS = (50, 200, 1000)
QUERIES = 4000  # of each corpus, drawn at random
VELOCITY_OVER_MS = (33, 100, 200, 500)  # the best of these is the baseline
TRACES, TRACE_S = 24, 20


def sides(name):
    (split,) = split_corpora([corpus(name)], SplitSettings())
    return {side: [corpus(name).recordings[index] for index in split.indices(side)] for side in SIDES}


def half(name, validation):
    """Every other person, so that one half can choose settings and the other score them."""
    recordings = corpus(name).recordings
    people = sorted({recording.participant for recording in recordings})[int(not validation) :: 2]
    return [recording for recording in recordings if recording.participant in people]


def trained(seed):
    with tempfile.TemporaryDirectory() as cache:
        settings = {"tokenizer": "recommended", "model": {"attention": "full"}, "seed": seed}
        model = gazebench.run(corpus(SOURCE), cache_dir=cache, **settings).model
    return model.with_forecaster(sides(SOURCE)["train"], sides(SOURCE)["validation"], seed)


def gaze_at(recording, times_ms):
    trace = recording.trace()
    return np.stack([np.interp(times_ms, trace.time_ms, a) for a in (trace.yaw_deg, trace.pitch_deg)], axis=1)


def forecast_figures(model, recordings, horizon_ms):
    """Mean errors in degrees of the model, standing still and constant velocity; and the 90% coverage."""
    queries, rows = make_queries(recordings, horizon_ms, every_ms=200, limit=QUERIES), []
    for recording, times_ms in zip(recordings, queries.times_by_recording(len(recordings)), strict=True):
        if not len(times_ms):
            continue
        now, truth = gaze_at(recording, times_ms), gaze_at(recording, times_ms + horizon_ms)
        ahead = model.forecast(recording, times_ms, horizon_ms, clock="recording")
        guesses = [ahead.position_deg, now]
        for over_ms in VELOCITY_OVER_MS:
            guesses.append(now + (now - gaze_at(recording, times_ms - over_ms)) * horizon_ms / over_ms)
        errors = np.linalg.norm(np.array(guesses) - truth, axis=-1)
        rows.append(np.vstack([ahead.contains(truth, 0.9), errors]))
    held, ours, still, *moving = np.hstack(rows).mean(axis=1)
    return ours, still, min(moving), held


def event_figures(recordings):
    """By I-VT: events per second of tracked gaze, fixation durations in ms, saccade amplitudes in degrees."""
    events, seconds, durations, amplitudes = 0, 0, [], []
    for recording in recordings:
        found = gazebench.detect_events(recording)
        events, seconds = events + len(found), seconds + recording.valid.sum() * recording.interval_ms / 1000
        durations.append((found.end_ms - found.start_ms + recording.interval_ms)[found.kind == FIXATION])
        # A saccade's first step begins at the last sample of the fixation before it.
        saccades = np.flatnonzero((found.kind[1:] == SACCADE) & (np.diff(found.segment) == 0)) + 1
        moved = gaze_at(recording, found.end_ms[saccades]) - gaze_at(recording, found.end_ms[saccades - 1])
        amplitudes.append(np.linalg.norm(moved, axis=1))
    return events / seconds, np.concatenate(durations), np.concatenate(amplitudes)


def summary(figures):
    rate, durations, amplitudes = figures
    return np.array([rate, durations.mean(), np.median(durations), amplitudes.mean(), np.median(amplitudes)])


def compare_events(real, made):
    names = ("events/s", "fixation mean ms", "fixation median ms", "saccade mean deg", "saccade median deg")
    for name, theirs, ours in zip(names, *(summary(event_figures(own)) for own in (real, made)), strict=True):
        print(f"  {name:20} real {theirs:7.2f}  generated {ours:7.2f}  {ours / theirs - 1:+.0%}")


def draw(real, made, path):
    """The first recording of each kind, and the distributions of all of them."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 5.2), layout="constrained")
    (*traces,), (durations, amplitudes) = figure.subplots(2, 2)
    traces[1].sharey(traces[0])
    for axes, recordings, name, colour in zip(
        traces, (real, made), ("Held-out people", "Generated"), ("black", "tab:orange"), strict=True
    ):
        shown = recordings[0].between(0, 10_000)
        axes.plot(shown.time_ms / 1000, shown.yaw_deg, color=colour, label="yaw")
        axes.plot(shown.time_ms / 1000, shown.pitch_deg, color=colour, alpha=0.4, label="pitch")
        axes.set(title=name, xlabel="Seconds", ylabel="Degrees")
        axes.legend(frameon=False, ncols=2)
        _, lasted_ms, moved_deg = event_figures(recordings)
        durations.ecdf(lasted_ms, color=colour, label=name)
        amplitudes.ecdf(moved_deg, color=colour)
    durations.set(xlabel="Fixation duration (ms)", ylabel="Cumulative share", xlim=(0, 1500))
    amplitudes.set(xlabel="Saccade amplitude (degrees)", xlim=(0, 25))
    durations.legend(frameon=False)
    figure.savefig(path, dpi=90)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model")
    parser.add_argument("--figure")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    model = gazebench.load_model(options.model) if options.model else trained(options.seed)
    held_out = sides(SOURCE)["validation" if options.validation else "test"]
    print("Mean error in degrees: model, standing still, constant velocity; share in the 90% region")
    for name in (SOURCE, *OTHERS):
        recordings = held_out if name == SOURCE else half(name, options.validation)
        for horizon_ms in HORIZONS_MS:
            ours, still, moving, held = forecast_figures(model, recordings, horizon_ms)
            print(
                f"  {name:9} {horizon_ms:4} ms {ours:6.2f} {still:6.2f} {moving:6.2f} {held:7.1%}", flush=True
            )
    made = [model.generate(TRACE_S, seed) for seed in range(TRACES)]
    print(f"{TRACES} generated traces of {TRACE_S} s against {SOURCE}'s held-out people")
    compare_events(held_out, made)
    if options.figure:
        draw(held_out, made, options.figure)


if __name__ == "__main__":
    main(None)
