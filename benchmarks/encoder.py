"""`python -m benchmarks.encoder [part ...]` rewrites the tables of docs/encoder.md, and the README's.

No encoder is scored on a corpus that it learnt from. The shipped one takes the corpora that it never saw,
and one that learns from EyeNavGS alone takes GEAR and errands.
"""

import sys
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks.forecasts import forecast_figures
from benchmarks.pages import TITLES, cells, read_table, titles, write_table
from benchmarks.results import bracket, swept
from benchmarks.timing import corpus
from gazebench import load_model, run
from gazebench.data.recording import ACTIVITY
from gazebench.data.splits import TRAIN, SplitSettings, shuffled, split_corpora
from gazebench.evaluation import baselines
from gazebench.evaluation.intervals import mean_interval
from gazebench.evaluation.ridge import fit_ridge
from gazebench.evaluation.scores import ratio
from gazebench.evaluation.windows import cut_windows
from gazebench.library import read_corpus
from gazebench.models.settings import PretrainedSettings
from gazebench.results.sweeps import read_sweep

TASKS = ("gear", "desktop", "errands", "egtea")
LEARNT_FROM, NEVER_SEEN = ("gear", "eyenavgs", "errands"), ("desktop", "egtea")
WHO = {
    "": "Encoder",
    "minirocket_": "MiniRocket",
    "statistics_": "Statistics",
    "untrained_": "Untrained encoder",
}
HEADLINE = {
    "Encoder": "The [pretrained encoder](docs/encoder.md)",
    "MiniRocket": "MiniRocket, the strongest peer we know",
    "Statistics": "Hand-made statistics",
    "`learned`": "`tokenizer=learned`, our best tokens",
    "`ang_delta`": "`tokenizer=ang_delta`, the paper's",
}
READING = ("Reading", "read", "Inspect/Read")
SHORT = {"max_steps": 600, "patience": None, "batch_size": 96, "weight_decay": 0.1}
TUNING_STEPS, TUNING_BATCH, TUNING_RATE = 100, 32, 3e-4


class Stored(PretrainedSettings):
    source: str

    def ready(self):
        return load_model(self.source)


@cache
def fair(name):
    """An encoder that has not seen this corpus."""
    if name not in LEARNT_FROM:
        return Stored(source="pretrained")
    folder = swept("eyenavgs_only", ["experiment=pretrain", "dataset=eyenavgs"])
    return Stored(source=str(folder / read_sweep(folder).jobs[0].folder))


def design_half(name):
    """The people on whom the encoder's design was chosen."""
    return shuffled(sorted({recording.participant for recording in corpus(name).recordings}), 0)[::2]


def labelled_windows(recordings, length_ms):
    return cut_windows(recordings, length_ms, lambda index: recordings[index].spans.get(ACTIVITY, ()))


def accuracy_sums(results, who, labels="", left_out=lambda name: ()):
    """For each task."""
    metric = f"activity/ind_{who}balanced_accuracy{labels}"
    return [
        [row for row in result.scores.sums(metric) if row.person not in left_out(name)]
        for name, result in results.items()
    ]


def accuracies(*arguments, **options):
    return [100 * ratio(rows) for rows in accuracy_sums(*arguments, **options)]


def activity():
    def on_tasks(**change):
        return {name: run(read_corpus(name, **change), eval="activity", model=fair(name)) for name in TASKS}

    results, slow, noisy = on_tasks(), on_tasks(resample_hz=10), on_tasks(noise_deg=0.5)
    rows = []
    for who, title in WHO.items():
        each = accuracies(results, who)
        others = [accuracies(results, who, f"_{size}") for size in (5, 20, 80)]
        others += [accuracies(changed, who) for changed in (slow, noisy)]
        rows.append([title, *cells([*each, *map(np.mean, [each, *others])], 1)])
    header = [
        "",
        *titles(TASKS),
        "Mean",
        "With 5 labels a class",
        "20",
        "80",
        "At 10 Hz",
        "With 0.5° of noise",
    ]
    write_table("encoder-activities", header, rows)
    rows = []
    for title, left_out in (("Everyone", lambda name: ()), ("The half that chose nothing", design_half)):
        both = [accuracy_sums(results, who, left_out=left_out) for who in ("", "minirocket_")]
        means = [100 * np.mean(list(map(ratio, sums))) for sums in both]
        lead = mean_interval(*([[own] for own in sums] for sums in both))
        rows.append([title, *cells(means, 1), bracket(lead, 1, scale=100)])
    write_table("encoder-lead", ["People", "Encoder", "MiniRocket", "Lead"], rows)


def headline():
    """From the tables of the two pages, on the tasks that need no sign-up."""
    tasks, known, rows = (
        titles(["gear", "desktop", "errands"]),
        read_table("activities") | read_table("encoder-activities"),
        [],
    )
    for name, title in HEADLINE.items():
        each = [float(known[name][task]) for task in tasks]
        rows.append([title, *cells([*each, np.mean(each)], 1)])
    write_table("headline", ["", *tasks, "Mean"], rows)


def reading():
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
    rows = []
    for name in corpora:
        own = owner == name
        train = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(~own))[:3000])
        aucs = []
        for vectors in (fair(name).ready().pool(gaze), rocket(train), statistics):
            probe = fit_ridge(vectors[train], reads[train], np.take(people, train), 2)
            aucs.append(roc_auc_score(reads[own], probe.scores(vectors[own])[:, 1]))
        rows.append([TITLES[name], *cells(aucs, 2)])
    write_table("encoder-reading", ["Corpus", "Encoder", "MiniRocket", "Statistics"], rows)


def gain():
    rows = []
    for name in (*TASKS, "nymeria"):
        metrics = run(corpus(name), eval="forecast", model=fair(name)).metrics
        rows.append([TITLES[name], *cells([metrics[f"forecast/ind_{who}gain"] for who in ("", "raw_")], 3)])
    write_table("encoder-gain", ["Corpus", "Encoder", "Raw samples"], rows)


def identity():
    rows, compared = [], ("", "minirocket_", "statistics_", "chance_")
    for name in NEVER_SEEN:
        metrics = run(corpus(name), eval="identity", model=fair(name)).metrics
        shares = [100 * metrics[f"identity/ind_{who}balanced_accuracy"] for who in compared]
        rows.append([TITLES[name], *cells(shares, 1)])
    write_table("encoder-identity", ["Corpus", "Encoder", "MiniRocket", "Statistics", "Chance"], rows)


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


def tuning():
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
    rows = [[way.capitalize(), *cells([*values, np.mean(values)], 1)] for way, values in scores.items()]
    write_table("encoder-tuning", ["", *titles(TASKS), "Mean"], rows)


def hours():
    """Short trainings on the first part of every recording."""
    rows = []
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
        title = f"{valid_ms / 3.6e6:.1f}" + ("" if simulated_share else ", with no simulated gaze")
        shares = [100 * result.metrics["activity/ind_balanced_accuracy"] for result in results]
        errors_deg = [forecast_figures(model, corpus(name).recordings, 200)[0] for name in NEVER_SEEN]
        rows.append([title, *cells(shares, 1), *cells(errors_deg, 2)])
    header = [
        "Hours of recorded gaze",
        "Accuracy on Desktop",
        "On EGTEA",
        "Error at 200 ms on Desktop, degrees",
        "On EGTEA",
    ]
    write_table("encoder-hours", header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (activity, headline, reading, gain, identity, tuning, hours)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
