"""The figures of docs/encoder.md.

python -m gazebench experiment=pretrain dataset=eyenavgs hydra.sweep.dir=outputs/eyenavgs_only
python -m benchmarks.encoder outputs/eyenavgs_only/jobs/000-* [PART ...]

No encoder is scored on a corpus that it learnt from. The shipped one takes the corpora that it never saw,
and the one that learnt from EyeNavGS alone takes GEAR and errands.
"""

import argparse
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks.forecasts import TRACE_S, TRACES, compare_events, forecast_figures, sides
from benchmarks.timing import corpus
from gazebench import load_model, run
from gazebench.data.recording import ACTIVITY
from gazebench.data.splits import TEST, TRAIN, VALIDATION, SplitSettings, shuffled, split_corpora
from gazebench.evaluation import baselines
from gazebench.evaluation.intervals import mean_interval
from gazebench.evaluation.ridge import fit_ridge
from gazebench.evaluation.scores import ratio
from gazebench.evaluation.windows import cut_windows
from gazebench.library import read_corpus
from gazebench.models.settings import PretrainedSettings

TASKS = ("gear", "desktop", "egtea", "errands")
LEARNT_FROM, NEVER_SEEN = ("gear", "eyenavgs", "errands"), ("desktop", "egtea")
WHO = {"": "encoder", "untrained_": "untrained", "statistics_": "statistics", "minirocket_": "MiniRocket"}
READING = ("Reading", "read", "Inspect/Read")
SHORT = {"max_steps": 600, "patience": None, "batch_size": 96, "weight_decay": 0.1}
TUNING_STEPS, TUNING_BATCH, TUNING_RATE = 100, 32, 3e-4


class Stored(PretrainedSettings):
    source: str

    def ready(self):
        return load_model(self.source)


def design_half(name):
    """The people on whom the encoder's design was chosen."""
    return shuffled(sorted({recording.participant for recording in corpus(name).recordings}), 0)[::2]


def labelled_windows(recordings, length_ms):
    return cut_windows(recordings, length_ms, lambda index: recordings[index].spans.get(ACTIVITY, ()))


def show(title, values, digits=1):
    print(f"  {title:28}", *(f"{value:7.{digits}f}" for value in (*values, np.mean(values))), flush=True)


def accuracy_table(title, results, labels="", left_out=lambda name: ()):
    print(f"{title}: {', '.join(results)}, mean")
    sums = {
        who: [
            [
                row
                for row in result.scores.sums(f"activity/ind_{who}balanced_accuracy{labels}")
                if row.person not in left_out(name)
            ]
            for name, result in results.items()
        ]
        for who in WHO
    }
    for who, name in WHO.items():
        show(name, [100 * ratio(rows) for rows in sums[who]])
    lead = mean_interval(*([[rows] for rows in sums[who]] for who in ("", "minirocket_")))
    print(f"  lead over MiniRocket {100 * lead.estimate:.1f} [{100 * lead.low:.1f}, {100 * lead.high:.1f}]")


def activity(fair):
    results = {name: run(corpus(name), eval="activity", model=fair(name)) for name in TASKS}
    accuracy_table("All people", results)
    accuracy_table("The half that chose nothing", results, left_out=design_half)
    for size in (5, 20, 80):
        accuracy_table(f"{size} labelled windows of each class", results, f"_{size}")


def trackers(fair):
    for title, change in (("10 Hz", {"resample_hz": 10}), ("0.5 degrees of noise", {"noise_deg": 0.5})):
        accuracy_table(
            title,
            {name: run(read_corpus(name, **change), eval="activity", model=fair(name)) for name in TASKS},
        )


def reading(fair):
    """The probe is fitted on the other two corpora, on 2 s windows."""
    corpora = {
        "gear": corpus("gear"),
        "desktop": corpus("desktop"),
        "egtea": read_corpus("egtea", activities=None),
    }
    parts = {name: labelled_windows(own.recordings, 2000) for name, own in corpora.items()}
    gaze = [window for windows in parts.values() for window in windows.gaze]
    owner = np.concatenate([[name] * len(windows) for name, windows in parts.items()])
    reads = np.concatenate([np.isin(windows.label, READING) for windows in parts.values()]).astype(int)
    people = [f"{name}/{window.participant}" for name, window in zip(owner, gaze, strict=True)]
    rocket, statistics = baselines.minirocket(gaze, 2000), baselines.statistics(gaze, 2000)
    print("Reading with no labels from the tracker, AUC: encoder, statistics, MiniRocket")
    for name in corpora:
        own = owner == name
        train = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(~own))[:3000])
        aucs = []
        for vectors in (fair(name).ready().pool(gaze), statistics, rocket(train)):
            probe = fit_ridge(vectors[train], reads[train], np.take(people, train), 2)
            aucs.append(roc_auc_score(reads[own], probe.scores(vectors[own])[:, 1]))
        print(f"  {name:9}", *(f"{auc:.3f}" for auc in aucs), flush=True)


def gain(fair):
    print("Forecast gain in bits: encoder, raw samples, untrained")
    for name in (*TASKS, "nymeria"):
        metrics = run(corpus(name), eval="forecast", model=fair(name)).metrics
        gains = (metrics[f"forecast/ind_{who}gain"] for who in ("", "raw_", "untrained_"))
        print(f"  {name:9}", *(f"{bits:.3f}" for bits in gains), flush=True)


def identity(fair):
    print("Identity:", ", ".join(WHO.values()), "and chance")
    for name in ("gear", "desktop", "egtea"):
        metrics = run(corpus(name), eval="identity", model=fair(name)).metrics
        shares = (metrics[f"identity/ind_{who}balanced_accuracy"] for who in (*WHO, "chance_"))
        print(f"  {name:9}", *(f"{100 * share:.1f}" for share in shares), flush=True)


def tuned(model, windows, labels, probe):
    """The whole encoder trained on the labels, from the frozen one's probe and with that probe's loss."""
    rows = [torch.from_numpy(model.module_inputs(window).values) for window in windows]
    patches = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=np.nan)
    module, targets = model.module().train(), torch.eye(len(probe.bias))[labels]
    weights, bias = (torch.tensor(part, dtype=torch.float32) for part in (probe.weights, probe.bias))
    optimizer = torch.optim.AdamW(module.parameters(), TUNING_RATE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, TUNING_RATE, total_steps=TUNING_STEPS)
    chance, rng = 1 / np.bincount(labels)[labels], np.random.default_rng(0)
    for _ in range(TUNING_STEPS):
        batch = rng.choice(len(labels), TUNING_BATCH, p=chance / chance.sum())
        (module.pool(patches[batch]) @ weights + bias - targets[batch]).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return module.to_model()


def tuning(fair):
    """Each half of the people is tested with labels from the other half."""
    torch.set_num_threads(1)
    scores = {"frozen": [], "fine-tuned": []}
    for name in TASKS:
        model = fair(name).ready()
        windows = labelled_windows(corpus(name).recordings, 1000 * corpus(name).activity_window_s)
        classes, labels = np.unique(windows.label, return_inverse=True)
        people = np.array([window.participant for window in windows.gaze])
        hits = {way: np.empty(len(labels)) for way in scores}
        for train in (first := np.isin(people, design_half(name)), ~first):
            for way in scores:
                if way == "frozen":
                    vectors = model.pool(windows.gaze)
                probe = fit_ridge(vectors[train], labels[train], people[train], len(classes))
                if way != "frozen":
                    vectors = tuned(model, windows.only(train).gaze, labels[train], probe).pool(windows.gaze)
                hits[way][~train] = probe.scores(vectors[~train]).argmax(axis=1) == labels[~train]
        for way, own in hits.items():
            scores[way].append(100 * np.mean(np.bincount(labels, own) / np.bincount(labels)))
    print(f"Two folds by person: {', '.join(TASKS)}, mean")
    for way, values in scores.items():
        show(way, values)


def hours(_):
    """Short trainings on the first part of every recording."""
    print(
        "Hours, simulated share: accuracy on desktop and egtea; their forecasts' error at 200 ms in degrees"
    )
    for part, simulated_share in ((0.02, 0.8), (0.15, 0.8), (1, 0.8), (1, 0)):
        sources = [
            replace(
                whole,
                recordings=[own.until(max(2500, 1000 * part * own.duration_s)) for own in whole.recordings],
            )
            for whole in map(corpus, LEARNT_FROM)
        ]
        valid_ms = sum(
            source.recordings[index].valid.sum() * source.recordings[index].interval_ms
            for source, split in zip(sources, split_corpora(sources, SplitSettings()), strict=True)
            for index in split.indices(TRAIN)
        )
        folder = Path(f"outputs/encoder-{part}-{simulated_share}")
        learner = {"name": "encoder", "simulated_share": simulated_share}
        (model := run(sources, model=learner, trainer=SHORT).model).save(folder)
        results = [
            run(corpus(name), eval="activity", model=Stored(source=str(folder))) for name in NEVER_SEEN
        ]
        print(
            f"  {valid_ms / 3.6e6:5.2f} {simulated_share:5}",
            *(f"{100 * result.metrics['activity/ind_balanced_accuracy']:6.1f}" for result in results),
            *(f"{forecast_figures(model, corpus(name).recordings, 200)[0]:6.3f}" for name in NEVER_SEEN),
            flush=True,
        )


def generation(_):
    pretrained, gear = load_model("pretrained"), sides("gear")
    for title, model, names in (
        ("As shipped, against its three corpora", pretrained, LEARNT_FROM),
        (
            "With a forecaster fitted on GEAR",
            pretrained.with_forecaster(gear[TRAIN], gear[VALIDATION]),
            ["gear"],
        ),
    ):
        print(title)
        held_out = [recording for name in names for recording in sides(name)[TEST]]
        compare_events(held_out, [model.generate(TRACE_S, seed) for seed in range(TRACES)])


def cpu_s(work):
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return np.median(times)


def speed(_):
    """MiniRocket is given its channels ready made, and is compiled and fitted before the clock starts."""
    from sktime.transformations.panel.rocket import MiniRocketMultivariate

    model, recordings, starts_ms = (
        load_model("pretrained", "cpu"),
        corpus("desktop").recordings,
        10_000 * np.arange(30),
    )
    channels = (
        np.random.default_rng(0).normal(size=(len(recordings) * len(starts_ms), 5, 300)).astype(np.float32)
    )
    rocket = MiniRocketMultivariate(baselines.KERNELS, n_jobs=1).fit(channels[:50])
    rocket.transform(channels[:2])
    torch.set_num_threads(1)  # only now, since numba resets OpenMP's threads when it starts
    ours = cpu_s(lambda: [model.embed_windows(own, starts_ms, starts_ms + 10_000) for own in recordings])
    theirs = cpu_s(lambda: rocket.transform(channels))
    print(f"Four hours to window vectors: {ours:.2f} CPU-s; MiniRocket {theirs:.2f}; {theirs / ours:.1f}x")
    recording = corpus("errands").recordings[0].until(60_000)
    live, times_ns = model.live(recording.interval_ms), []
    for sample in zip(recording.time_ms, recording.yaw_deg, recording.pitch_deg, strict=True):
        start = time.thread_time_ns()
        live.push(*sample)
        live.forecast()
        times_ns.append(time.thread_time_ns() - start)
    median, slow = np.percentile(np.compress(recording.valid, times_ns), [50, 99]) / 1e6
    print(f"A live sample at 60 Hz to a forecast: median {median:.2f} ms, 99th percentile {slow:.2f} ms")


PARTS = {
    part.__name__: part
    for part in (activity, trackers, reading, gain, identity, tuning, hours, generation, speed)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("eyenavgs_only", help="the folder of the job that pretrained on EyeNavGS alone")
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.parts:
        PARTS[part](
            lambda name: Stored(source=options.eyenavgs_only if name in LEARNT_FROM else "pretrained")
        )
