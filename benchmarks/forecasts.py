"""Forecasts and generated gaze against real gaze: the tables and the figure of docs/forecasts.md.

Choose settings with --validation, which prints the same for GEAR's validation people and the other half of
the people of each other corpus.
"""

import argparse
import tempfile
import warnings

import numpy as np

import gazebench
from benchmarks.pages import REPOSITORY, TITLES, cells, write_table
from benchmarks.timing import corpus, halves
from gazebench.data.recording import FIXATION, SACCADE
from gazebench.data.splits import SIDES, SplitSettings, split_corpora
from gazebench.evaluation.queries import make_queries

SOURCE, OTHERS = "gear", ("egtea", "eyenavgs", "desktop", "errands", "nymeria")
HORIZONS_MS = (50, 200, 1000)
QUERIES = 4000  # of each corpus, drawn at random
VELOCITY_OVER_MS = (33, 100, 200, 500)  # the best of these is the baseline
TRACES, TRACE_S = 60, 20
EVENT_FIGURES = {  # with their digits
    "Events a second of tracked gaze": 2,
    "Mean fixation, ms": 0,
    "Median fixation, ms": 0,
    "Mean saccade, degrees": 2,
    "Median saccade, degrees": 2,
}


def sides(name):
    (split,) = split_corpora([corpus(name)], SplitSettings())
    return {side: [corpus(name).recordings[index] for index in split.indices(side)] for side in SIDES}


def unseen(model, name, validation):
    """The people to score. Of a corpus that the model learnt from, they are those of the default split."""
    if any(recording.origin in model.trained_on for recording in corpus(name).recordings):
        return sides(name)["validation" if validation else "test"]
    return halves(name)[0 if validation else 1]


def trained():
    with tempfile.TemporaryDirectory() as cache:
        model = gazebench.run(corpus(SOURCE), cache_dir=cache, tokenizer="recommended").model
    return model.with_forecaster(sides(SOURCE)["train"], sides(SOURCE)["validation"])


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


def accuracy_rows(model, validation):
    for name in (SOURCE, *OTHERS):
        recordings = unseen(model, name, validation)
        figures = {ms: forecast_figures(model, recordings, ms) for ms in HORIZONS_MS}
        people = len({recording.participant for recording in recordings})
        yield [
            TITLES[name],
            str(people),
            *cells(figures[200][:3], 2),
            *(f"{own[3]:.1%}" for own in figures.values()),
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true")
    validation = parser.parse_args().validation
    write = (lambda name, header, rows: print(name, header, *rows, sep="\n")) if validation else write_table
    warnings.simplefilter("ignore")
    ours, shipped = trained(), gazebench.load_model("pretrained")
    header = ["Corpus", "People", "Error at 200 ms", "Standing still", "Constant velocity"]
    header += ["In the 90% region at 50 ms", "200 ms", "1 s"]
    write("forecasts-pretrained", header, list(accuracy_rows(shipped, validation)))
    write("forecasts-recommended", header, list(accuracy_rows(ours, validation)))

    held_out = unseen(ours, SOURCE, validation)
    made = [[model.generate(TRACE_S, seed) for seed in range(TRACES)] for model in (shipped, ours)]
    real, *generated = (summary(event_figures(own)) for own in (held_out, *made))
    rows = [
        [
            title,
            f"{theirs:.{digits}f}",
            *(f"{value:.{digits}f} ({value / theirs - 1:+.0%})" for value in values),
        ]
        for (title, digits), theirs, *values in zip(EVENT_FIGURES.items(), real, *generated, strict=True)
    ]
    write("generated", ["", "Held-out people", "`pretrained`", "`recommended`"], rows)
    if not validation:
        draw(held_out, made[0], REPOSITORY / "docs/generated.png")


if __name__ == "__main__":
    main()
