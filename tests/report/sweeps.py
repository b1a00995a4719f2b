"""Sweep folders with made-up results, and a reader of the tables on their page."""

import html
import itertools
import re
from functools import cache

import yaml

from gazebench.evaluation.metric import Metric
from gazebench.evaluation.scores import Score, Scores
from gazebench.evaluation.selection import EvalSettings
from gazebench.results.folder import Result, to_json, write_result
from gazebench.results.score_files import score_files
from gazebench.results.sweeps import FAILURE, PlannedJob, Sweep, write_sweep
from gazebench.settings import preset
from gazebench.tokenizers import Tokenizer

PEOPLE = ["P1", "P2", "P3", "P4", "P5", "P6"]
BITS = {"ind": 2.0, "ood": 3.0, "reference": 2.5, "unigram": 4.5, "markov": 3.5}


@cache
def declared() -> dict[str, Metric]:
    return EvalSettings.named("full", "identity", "activity").declared()


@cache
def tokenizer_conf(name):
    return preset("tokenizer", name if "_" in name or name in ("continuous", "quantile") else "ang_delta")


def sums(name, values, people=PEOPLE, count=10, label=None):
    """A metric's value for all people, or a list of each one's. Each person has one recording."""
    values = values if isinstance(values, list) else [values] * len(people)
    return [
        Score(name, float(value * count), count, "", person, f"{person}-R1", label)
        for person, value in zip(people, values, strict=True)
    ]


def losses(people=("P01",), count=10, **bits):
    names = {metric.loss: name for name, metric in reversed(declared().items())}
    rows = {loss: sums(names[loss], values, people, count) for loss, values in (BITS | bits).items()}
    pairs = zip(rows["ood"], rows["reference"], strict=True)
    regret = [ood._replace(metric="regret/raw", total=ood.total - own.total) for ood, own in pairs]
    return [*itertools.chain(*rows.values()), *regret]


def _config(about, settings):
    dataset = {"exclude": [], "split": "test", "resample_hz": None, "noise_deg": 0, "rotate_deg": 0}
    config = {
        "seed": about["seed"],
        "min_events": 20,
        "split": {"by": "participant", "fold": about["fold"]},
        "event_interface": {"name": about["event_interface"], "adapt_to": "recording"},
        "trainer": {"sampling": "token"},
        "dataset": dataset | {"name": about["source"]},
        "target": dataset | {"name": about["target"]},
        "tokenizer": dict(tokenizer_conf(about["tokenizer"])),
        "model": {"name": "transformer", "context_len": 16, "targets": "all"},
        "eval": {"split": about["scored"]},
    }
    for key, value in settings.items():
        if "." in key:
            group, name = key.split(".")
            config[group][name] = value
    return config


def _about(params, source, target):
    names = [params.get("dataset", source), params.get("target", target)]
    interfaces = [params.get("event_interface", "ivt"), "ivt"]
    if params.get("direction") == "reverse":
        names, interfaces = names[::-1], interfaces[::-1]
    tokenizer, model = params.get("tokenizer", "ang_delta"), params.get("model", "transformer")
    return {
        "source": names[0],
        "sources": names[0].split("+"),
        "target": names[1],
        "event_interface": interfaces[0],
        "target_event_interface": interfaces[1],
        "tokenizer": tokenizer,
        "vocab_size": 0 if tokenizer in ("continuous", "samples") else 866,
        "model": model,
        "eval": "transfer",
        "scored": "test",
        "seed": params.get("seed", 0),
        "fold": params.get("split.fold", 0),
        "folds": None,
        "answer": "regret/raw",
        "simulated": False,
    }


def make_result(key, about, params, outcome):
    """`metrics` are values of a whole dataset, and one that is text is undefined for that reason."""
    metrics, plain = declared() | outcome.get("declared", {}), outcome.get("metrics", {})
    rows = [row for row in outcome.get("scores") or losses() if row.metric not in plain]
    for name, value in plain.items():
        rows.append(Score(name, reason=value) if isinstance(value, str) else Score(name, value))
    rows = [row._replace(dataset=row.dataset or about[metrics[row.metric].role or "source"]) for row in rows]
    scores, people = Scores(metrics, rows), {row.person: row.recording for row in rows if row.person}
    config = _config(about, params | outcome.get("config", {}))
    tokenizer = Tokenizer.from_config(config["tokenizer"])
    counts = [0 if tokenizer.learns else index % 7 for index in range(tokenizer.vocab_size)]
    groups = {"train": 2, "validation": 1, "test": len(people)}
    summary = {
        "unit": "participant",
        "people": outcome.get("people", len(people)),
        "sides": {side: {"groups": count, "recordings": 3, "tokens": 30} for side, count in groups.items()},
        "notes": outcome.get("notes", []),
        "left_out": {},
        "citations": outcome.get("citations", []),
    }
    recordings = "".join(f"{recording},{person},{person}\n" for person, recording in people.items())
    return Result.of(
        scores,
        key=key,
        about=about,
        flags=outcome.get("flags", {}),
        no_verdict=[name for name in outcome.get("flags", {}) if name.endswith("collapsed")],
        methods=["It was measured."],
        datasets={role: summary for role in ("source", "target") if about[role]},
        provenance={
            "data": {"source": about["source"], "target": about["target"]},
            "versions": {"gazebench": "9.9"},
            "training": {"source": {"steps": 100 + about["seed"], "device": "cpu"}},
        },
        files=score_files(scores)
        | {
            "config.yaml": yaml.dump(config, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper)).encode(),
            "recordings.csv": f"recording,participant,group\n{recordings}".encode(),
            "tokenizer.json": to_json(tokenizer.to_json()),
            "distributions.json": to_json({role: {"token_counts": counts} for role in ("source", "target")}),
        }
        | outcome.get("files", {}),
    )


def make_sweep(
    folder, axes, outcome=lambda params: {}, source="a", target="b", about=None, plan=None, **report
):
    """`outcome` gives a job's contents as a dict, its error as text, or None if it has not finished."""
    jobs = []
    for number, values in enumerate(itertools.product(*axes.values())):
        params = dict(zip(axes, values, strict=True))
        if params.get("model") == "pretrained":  # it reads no tokens, so it has one job for all tokenizers
            params["tokenizer"] = "samples"
            if any(job.params == params for job in jobs):
                continue
        own = _about(params, source, target) | (about or {})
        typed = {axis: str(value) for axis, value in params.items()}
        jobs.append(job := PlannedJob(f"job {number}", f"jobs/{number}", f"key{number}", typed, own))
        (folder / job.folder).mkdir(parents=True, exist_ok=True)
        if isinstance(found := outcome(params), str):
            (folder / job.folder / FAILURE).write_text(found, encoding="utf-8")
        elif found is not None:
            write_result(folder / job.folder, make_result(job.key, own, params, found))
    report = {"bootstrap": "shared", "population_std": False} | report
    plan = {"command": "python -m gazebench -m"} | (plan or {})
    write_sweep(folder, Sweep("sweep", "sweep-1", axes=list(axes), report=report, jobs=jobs, **plan))
    return folder


def table(page, name):
    """The rows of a table on the page, by header. Footnotes follow their entry in braces."""
    found = re.search(rf'<details id="table-{name}".*?</details>', page, re.S)
    if not found:
        return []
    notes = dict(re.findall(r'<p class="note"><sup>(\w+)</sup> (.*?)</p>', found[0]))

    def text(entry):
        entry = re.sub(
            "<sup>(.*?)</sup>", lambda m: "".join(f" {{{notes[k]}}}" for k in m[1].split(",")), entry
        )
        return html.unescape(entry).replace("\N{MINUS SIGN}", "-")

    header, *rows = (
        [text(entry) for entry in re.findall("<t[hd][^>]*>(.*?)</t[hd]>", row)]
        for row in re.findall("<tr.*?</tr>", found[0], re.S)
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def column(page, name, header):
    return [row[header] for row in table(page, name)]


def answer(page):
    """The text that the page opens with."""
    section = re.search('<section id="answer">(.*?)</section>', page, re.S)[1]
    return " ".join(html.unescape(re.sub("<.*?>", " ", section)).replace("\N{MINUS SIGN}", "-").split())
