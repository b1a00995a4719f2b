"""Sweep folders with made-up results, and a reader of the tables on their page."""

import html
import itertools
import math
import re
from functools import cache
from pathlib import Path

import polars as pl
import yaml

from gazebench.results.folder import Result, to_json, write_result
from gazebench.results.sweeps import FAILURE, PlannedJob, Sweep, write_sweep
from gazebench.store.tables import to_parquet
from gazebench.tokenizers import Tokenizer

CONF = Path(__file__).parents[2] / "conf"
BITS = {"ind": 2.0, "ood": 3.0, "reference": 2.5, "unigram": 4.5, "markov": 3.5}


def conf(path):
    """A config file with its defaults filled in."""
    own = yaml.safe_load((CONF / f"{path}.yaml").read_text())
    folder, merged = Path(path).parent, {}
    for entry in own.pop("defaults", []):
        if entry != "_self_":
            merged |= conf(folder / (entry if isinstance(entry, str) else "/".join(*entry.items())))
    return merged | own


@cache
def tokenizer_conf(name):
    known = (CONF / f"tokenizer/{name}.yaml").exists()
    return conf(f"tokenizer/{name if known else 'ang_delta'}")


def losses(people=("P01",), count=10, **bits):
    """Each measure's bits per token, for all people or as a list. Each person has one recording."""

    def each(value):
        return value if isinstance(value, list) else [value] * len(people)

    return [
        {"measure": measure, "recording": f"{person}-R1", "group": person, "total": float(b * n), "count": n}
        for measure, values in (BITS | bits).items()
        for person, b, n in zip(people, each(values), each(count), strict=True)
    ]


def _metrics(rows):
    sums = pl.DataFrame(rows).group_by("measure").agg(pl.sum("total") / pl.sum("count"))
    bits = dict(sorted(sums.iter_rows()))
    regret = bits["ood"] - bits["reference"]
    metrics = {f"{domain}/bits": bits[domain] for domain in ("ind", "ood")}
    metrics |= {f"{domain}/ppl": 2 ** bits[domain] for domain in ("ind", "ood")}
    metrics |= {"ood/degradation": 2 ** (bits["ood"] - bits["ind"]) - 1, "regret/raw": regret}
    metrics |= {f"regret/{name}_bits": bits[name] for name in ("reference", "unigram", "markov")}
    for name in ("unigram", "markov"):
        room = bits[name] - bits["reference"]
        metrics[f"regret/norm_{name}"] = regret / room if room > 0 else "no room"
    return metrics | {f"forecast/{name}": value for name, value in bits.items() if "gain" in name}


def _config(about, settings):
    dataset = {"exclude": [], "split": "test", "resample_hz": None, "noise_deg": 0, "rotate_deg": 0}
    config = {
        "seed": about["seed"],
        "min_events": 20,
        "split": {"by": "participant", "fold": about["fold"]},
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
    tokenizer = params.get("tokenizer", "ang_delta")
    return {
        "source": names[0],
        "target": names[1],
        "event_interface": interfaces[0],
        "target_event_interface": interfaces[1],
        "tokenizer": tokenizer,
        "vocab_size": 0 if tokenizer == "continuous" else 866,
        "model": "transformer",
        "eval": "transfer",
        "scored": "test",
        "seed": params.get("seed", 0),
        "fold": params.get("split.fold", 0),
        "simulated": False,
    }


def make_result(key, about, params, outcome):
    """A metric that is text is null for that reason."""
    rows = outcome.get("losses") or losses()
    values = _metrics(rows) | outcome.get("metrics", {})
    config = _config(about, params | outcome.get("config", {}))
    tokenizer = Tokenizer.from_config(config["tokenizer"])
    counts = [0 if tokenizer.learns else index % 7 for index in range(tokenizer.vocab_size)]
    sides = {side: {"groups": 2, "recordings": 3, "tokens": 30} for side in ("train", "validation", "test")}
    summary = {"unit": "participant", "sides": sides, "notes": outcome.get("notes", []), "left_out": {}}
    people = "".join(f"{row['recording']},{row['group']},{row['group']}\n" for row in rows)
    assert all(isinstance(value, str) or math.isfinite(value) for value in values.values())
    return Result(
        key=key,
        about=about,
        metrics={name: None if isinstance(value, str) else value for name, value in values.items()},
        nulls={name: value for name, value in values.items() if isinstance(value, str)},
        flags=outcome.get("flags", {}),
        datasets={"source": summary, "target": summary},
        provenance={"data": {"source": about["source"], "target": about["target"]}},
        files={
            "config.yaml": yaml.dump(config, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper)).encode(),
            "losses.parquet": to_parquet(pl.DataFrame(rows)),
            "recordings.csv": f"recording,participant,group\n{people}".encode(),
            "tokenizer.json": to_json(tokenizer.to_json()),
            "distributions.json": to_json({role: {"token_counts": counts} for role in ("source", "target")}),
        }
        | outcome.get("files", {}),
    )


def make_sweep(folder, axes, outcome=lambda params: {}, source="a", target="b", about=None, **report):
    """`outcome` gives a job's contents as a dict, its error as text, or None if it has not finished."""
    jobs = []
    for number, values in enumerate(itertools.product(*axes.values())):
        params = dict(zip(axes, values, strict=True))
        own = _about(params, source, target) | (about or {})
        typed = {axis: str(value) for axis, value in params.items()}
        jobs.append(job := PlannedJob(f"job {number}", f"jobs/{number}", f"key{number}", typed, own))
        (folder / job.folder).mkdir(parents=True, exist_ok=True)
        if isinstance(found := outcome(params), str):
            (folder / job.folder / FAILURE).write_text(found, encoding="utf-8")
        elif found is not None:
            write_result(folder / job.folder, make_result(job.key, own, params, found))
    report = {"bootstrap": "shared", "population_std": False} | report
    write_sweep(folder, Sweep("sweep", "sweep-1", "python -m gazebench -m", list(axes), report, jobs))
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
