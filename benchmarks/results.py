"""`python -m benchmarks.results [study ...]` runs the studies of docs/results.md, and rewrites its tables.

Finished jobs are cached, so a second run only makes the tables.
"""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.pages import cells, titles, write_table
from benchmarks.timing import DATA
from gazebench.evaluation.intervals import interval, mean_interval
from gazebench.evaluation.scores import Scores
from gazebench.evaluation.undefined import Undefined
from gazebench.results.sweeps import read_sweep

TASKS = ["gear", "desktop", "errands", "egtea"]
ON_TASKS = ["dataset=eyenavgs", f"target={','.join(TASKS)}"]
ON_EGTEA = ["dataset=egtea", "target=nymeria"]
ONE_RUN = ["split.fold=0", "seed=0"]
FORECAST_TOKENIZERS = (
    "learned,recommended,recommended_compact,vq_delta,log_polar,"
    "ang_delta,anchor_ang,spatial_grid_event,event_only"
)
SWEEPS = {
    "activities": ["experiment=activities", *ON_TASKS],
    "leaderboard": [
        "experiment=leaderboard",
        *ON_TASKS,
        *ONE_RUN,
        f"tokenizer={FORECAST_TOKENIZERS}",
        "eval.size_matched=false",
    ],
    "regret": ["experiment=regret", *ON_EGTEA],
    "interfaces": ["experiment=interfaces", "target=nymeria", "seed=0", "trainer.max_steps=300"],
}
ACCURACY = "activity/ood_{}balanced_accuracy"


def swept(name, settings):
    """Run a sweep, and return its folder."""
    folder = Path("multirun_sweeps", name)
    settings = [*settings, f"hydra.sweep.dir={folder}", f"data_root={DATA}", "track=false"]
    subprocess.run([sys.executable, "-m", "gazebench", *settings], check=True)
    return folder


def sweep(name, *keys):
    """Run it. Its scores by these facts of each job, as a list over seeds with the folds pooled."""
    folder = swept(name, SWEEPS[name])
    folds = defaultdict(lambda: defaultdict(list))
    for job in read_sweep(folder).jobs:
        folds[tuple(job.about[key] for key in keys)][job.about["seed"]].append(job.result(folder).scores)
    return {key: list(map(Scores.pooled, seeds.values())) for key, seeds in folds.items()}


def mean(scores, metric):
    values = [own.value(metric) for own in scores]
    return np.nan if any(isinstance(value, Undefined) for value in values) else np.mean(values)


def over_tasks(scores, tokenizer, metric):
    return np.array([mean(scores[tokenizer, task], metric) for task in TASKS])


def sums(scores, metric):
    return [own.sums(metric) for own in scores]


def bracket(found, digits, scale=1):
    return "{} [{}, {}]".format(*cells(scale * np.array(found[:3]), digits))


def activities():
    scores = sweep("activities", "tokenizer", "target")
    tokenizers = [name for name, task in scores if task == TASKS[0] and name != "samples"]
    entries = [(f"`{name}`", name, "") for name in tokenizers]
    entries += [(title, "ang_delta", f"{title.lower()}_") for title in ("MiniRocket", "Statistics", "Chance")]
    peer = [sums(scores["ang_delta", task], ACCURACY.format("minirocket_")) for task in TASKS]
    rows = []
    for title, tokenizer, who in entries:
        metric = ACCURACY.format(who)
        each = 100 * over_tasks(scores, tokenizer, metric)
        lead = mean_interval([sums(scores[tokenizer, task], metric) for task in TASKS], peer)
        few = 100 * over_tasks(scores, tokenizer, f"{metric}_20").mean()
        identity = 100 * mean(scores[tokenizer, "desktop"], f"identity/ood_{who}balanced_accuracy")
        rate = np.nan if who else over_tasks(scores, tokenizer, "target/tokens_per_s").mean()
        counts = np.nan if who else 100 * over_tasks(scores, tokenizer, ACCURACY.format("counts_")).mean()
        against = "" if who == "minirocket_" else bracket(lead, 1, scale=100)
        rows.append(
            [title, *cells([each.mean(), *each], 1), against, *cells([counts, few, identity, rate], 1)]
        )
    header = [
        "Representation",
        "Mean",
        *titles(TASKS),
        "Against MiniRocket",
        "Token counts",
        "20 labels",
        "Identity",
        "Tokens/s",
    ]
    write_table("activities", header, sorted(rows, key=lambda row: -float(row[1])))
    return scores


def leaderboard():
    scores, accuracies = sweep("leaderboard", "tokenizer", "target"), activities()
    tokenizers = FORECAST_TOKENIZERS.split(",")
    rows = []
    for title, who in (("Raw samples", "raw"), ("Tick steps", "tick")):
        each = over_tasks(scores, "ang_delta", f"forecast/ood_{who}_gain")
        rows.append([title, *cells([each.mean(), *each], 2), *[""] * 5])
    for name in tokenizers:
        each = over_tasks(scores, name, "forecast/ood_gain")
        beside = {
            "forecast/ood_direct_gain": 2,
            "forecast/ood_untrained_gain": 2,
            "forecast/ood_age_ms": 0,
            "target/tokens_per_s": 1,
            "regret/raw": 2,
        }
        more = [cells([over_tasks(scores, name, key).mean()], digits)[0] for key, digits in beside.items()]
        rows.append([f"`{name}`", *cells([each.mean(), *each], 2), *more])
    header = ["Input", "Mean", *titles(TASKS), "Tokens alone", "Untrained", "Age (ms)", "Tokens/s", "Regret"]
    write_table("leaderboard", header, sorted(rows, key=lambda row: -float(row[1])))

    accuracy = np.array([over_tasks(accuracies, name, ACCURACY.format("")) for name in tokenizers])
    rows = []
    for title, metric, sign in (
        ("Lower next-token loss", "ood/bits", -1),
        ("Lower regret", "regret/raw", -1),
        ("Higher forecast gain", "forecast/ood_gain", 1),
    ):
        proxy = sign * np.array([over_tasks(scores, name, metric) for name in tokenizers])
        pairs = [(proxy.mean(axis=1), accuracy.mean(axis=1)), *zip(proxy.T, accuracy.T, strict=True)]
        rows.append([title, *cells([spearmanr(*pair).statistic for pair in pairs], 2)])
    write_table("predictors", ["Proxy", "Means over tasks", *titles(TASKS)], rows)


def regret():
    scores = sweep("regret", "source", "target", "tokenizer")
    rows = []
    for source, target in dict.fromkeys(key[:2] for key in scores):
        both = [scores[source, target, name] for name in ("ang_delta", "vq_delta")]
        losses = [
            [mean(own, metric) for metric in ("ind/bits", "ood/bits", "regret/reference_bits")]
            for own in both
        ]
        for title, sides, own in (
            ("AD", both[:1], losses[0]),
            ("VQD", both[1:], losses[1]),
            ("AD - VQD", both, [np.nan] * 3),
        ):
            found = [
                interval(*(sums(side, metric) for side in sides))
                for metric in ("regret/raw", "regret/size_matched")
            ]
            rows.append([f"{source} to {target}", title, *cells(own, 2), *(bracket(own, 2) for own in found)])
    header = ["Transfer", "Tokenizer", "In domain", "On the target", "Target's own", "Regret", "Size-matched"]
    write_table("regret", header, rows)


def interfaces():
    scores = sweep("interfaces", "source", "event_interface", "target_event_interface")
    rows = []
    for name in ("ivt", "native", "frame_span"):
        into, back = scores["nymeria", "ivt", name], scores["egtea", name, "ivt"]
        regrets = [bracket(interval(sums(own, "regret/raw")), 2) for own in (into, back)]
        overlap = cells([mean(back, f"motif/jaccard_{n}") for n in (2, 3)], 2)
        rows.append([f"`{name}`", f"{mean(back, 'source/events'):,.0f}", *regrets, " / ".join(overlap)])
    header = [
        "EGTEA's interface",
        "Events",
        "Regret into EGTEA",
        "Regret into Nymeria",
        "Bigram / trigram Jaccard",
    ]
    write_table("interfaces", header, rows)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (activities, leaderboard, regret, interfaces)}
    for chosen in sys.argv[1:] or studies:
        studies[chosen]()
