"""The tables of means over seeds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gazebench.report.study import CONTEXT, STRIDE, Cell, Study, grouped
from gazebench.report.table import Entry, Table, shown

PROBES = ("motion", "quadrant", "reversal", "reading")
DOMAINS = {"ind": "in domain", "ood": "out of domain"}
COLLAPSED = "a stream has collapsed, so a low loss says little"


class Measure(NamedTuple):
    title: str
    digits: int = 3


# Stream measures are named without their `source/` or `target/`.
MEASURES = {
    "ind/bits": Measure("IND (bits/token)"),
    "ood/bits": Measure("OOD (bits/token)"),
    "ind/ppl": Measure("IND perplexity", 2),
    "ood/ppl": Measure("OOD perplexity", 2),
    "ood/degradation": Measure("Degradation"),
    "regret/reference_bits": Measure("Target model (bits/token)"),
    "regret/raw": Measure("Regret (bits/token)"),
    "regret/norm_unigram": Measure("Regret, unigram norm."),
    "regret/norm_markov": Measure("Regret, Markov norm."),
    "order/rs_ppl": Measure("RS perplexity", 2),
    "order/sr_ppl": Measure("SR perplexity", 2),
    "order/sensitivity": Measure("Order sensitivity"),
    "order/learning_gap": Measure("Learning gap"),
    "motif/support_overlap": Measure("Unigram overlap"),
    "motif/jaccard_2": Measure("Bigram Jaccard"),
    "motif/jaccard_3": Measure("Trigram Jaccard"),
    "motif/unseen_2": Measure("Unseen bigrams"),
    "motif/unseen_3": Measure("Unseen trigrams"),
    **{f"{domain}/nll": Measure(f"{domain.upper()} NLL (nats)") for domain in DOMAINS},
    **{f"{domain}/mse": Measure(f"{domain.upper()} MSE") for domain in DOMAINS},
    **{f"{domain}/r2": Measure(f"{domain.upper()} R²") for domain in DOMAINS},
    **{f"probe/{probe}_ood_f1": Measure(f"{probe.capitalize()} probe") for probe in PROBES},
    **{f"kn_bits_{order}": Measure(f"Order {order}") for order in range(1, 6)},
    "events": Measure("Events", 0),
    "median_length": Measure("Median length", 1),
    "tokens_per_s": Measure("Tokens/s", 2),
    "entropy": Measure("Entropy (bits)", 2),
    "top10_share": Measure("Top-10 share"),
    "vocabulary_use": Measure("Vocabulary use"),
    "no_motion_share": Measure("No motion"),
    "no_target_share": Measure("No target"),
    "out_of_range_share": Measure("Out of range"),
}
KNESER_NEY = [name for name in MEASURES if name.startswith("kn_bits")]
HEALTH = [name for name in MEASURES if "/" not in name and name not in KNESER_NEY]


def _named(prefix: str) -> list[str]:
    return [name for name in MEASURES if name.startswith(prefix)]


def label(cell: Cell) -> list[Entry | str]:
    return [Entry(cell.setting, (COLLAPSED,) * cell.collapsed), cell.pair]


def _table(study: Study, name: str, title: str, caption: str, metrics: list[str]) -> Table:
    metrics = [metric for metric in metrics if metric in study.measured]
    table = Table(name, title, caption, ["Setting", "Transfer", *(MEASURES[one].title for one in metrics)])
    for cell in study.rows if metrics else []:
        if cell.continuous == (name == "continuous"):
            entries = [shown(cell.stat(metric), MEASURES[metric].digits) for metric in metrics]
            table.add(label(cell) + entries, bool(cell.directions))
    return table


def transfer_tables(study: Study) -> Iterator[Table]:
    yield _table(
        study,
        "transfer",
        "Loss in domain (IND) and out of domain (OOD)",
        "Degradation is (OOD - IND) / IND on perplexity. A coarser tokenizer always has a lower perplexity.",
        ["ind/bits", "ood/bits", "ind/ppl", "ood/ppl", "ood/degradation"],
    )
    yield _table(
        study,
        "continuous",
        "Continuous baseline",
        "In units standardised on the source's training split. Degradation is on MSE.",
        ["ind/nll", "ood/nll", "ind/mse", "ood/mse", "ood/degradation", "ind/r2", "ood/r2"],
    )


def regret_table(study: Study) -> Table:
    caption = (
        "The source model's loss on the target, minus that of a model trained there. Lower is better. "
        "A normalised regret above 1 is worse than that baseline."
    )
    metrics = ["ood/bits", *_named("regret/")] if "regret/raw" in study.measured else []
    return _table(study, "regret", "Target-domain regret", caption, metrics)


def structure_tables(study: Study) -> Iterator[Table]:
    caption = "On the source. RS shuffles the test tokens, and SR the training tokens."
    yield _table(study, "order", "Order controls", caption, _named("order/"))
    caption = "Jaccard of the 50 most frequent n-grams, and the share of the target's unseen in the source."
    yield _table(study, "motifs", "Motif overlap", caption, _named("motif/"))


def probe_tables(study: Study) -> Iterator[Table]:
    header = ["Setting", "Transfer", "Macro-F1", "Untrained", "Chance"]
    header += ["Balanced accuracy", "Untrained", "Chance"]
    for probe in PROBES:
        for domain, where in DOMAINS.items():
            metrics = [
                f"probe/{probe}_{domain}_{control}{score}"
                for score in ("f1", "balanced_accuracy")
                for control in ("", "untrained_", "chance_")
            ]
            caption = "A linear probe on the frozen model's states, beside an untrained model and chance."
            caption += " It is fitted on the dataset that it scores." * (probe == "reading")
            table = Table(f"probe_{probe}_{domain}", f"{probe.capitalize()} probe, {where}", caption, header)
            table.folded = domain != study.domain or probe == "reading"
            for cell in study.rows if metrics[0] in study.measured else []:
                table.add(label(cell) + [shown(cell.stat(one)) for one in metrics], bool(cell.directions))
            yield table


def horizon_table(study: Study) -> Table:
    metrics = [
        one for one in ("ind/ppl", "ood/ppl", "ood/degradation", "regret/raw") if one in study.measured
    ]
    header = ["Horizon (ms)", "Setting", "Transfer", *(MEASURES[one].title for one in metrics)]
    caption = "Settings with the same product of stride and context. Each stride has its own tokens."
    table = Table("matched_horizons", "Matched horizons", caption, header, labels=3)
    cells = temporal_cells(study)
    horizons = grouped(
        cells, lambda cell: (float(cell.params[STRIDE]) * int(cell.params[CONTEXT]), cell.pair)
    )
    for (horizon_ms, _), matched in sorted(horizons.items(), key=lambda item: item[0][0]):
        for cell in matched if len({cell.params[STRIDE] for cell in matched}) > 1 else []:
            entries = [shown(cell.stat(metric), MEASURES[metric].digits) for metric in metrics]
            table.add([f"{horizon_ms:g}", *label(cell), *entries])
    return table


def temporal_cells(study: Study) -> list[Cell]:
    swept = {STRIDE, CONTEXT} <= set(study.sweep.axes) and "ind/ppl" in study.measured
    return [cell for cell in study.cells if swept and not cell.continuous]


def stream_tables(study: Study) -> Iterator[Table]:
    for name, title, caption, names in (
        ("health", "Stream health", "Of all splits. The last five columns are shares.", HEALTH),
        ("kneser_ney", "Kneser-Ney predictability", "Bits per token, trained on that dataset.", KNESER_NEY),
    ):
        names = [one for one in names if f"source/{one}" in study.measured]
        header = ["Setting", "Dataset", "Interface", *(MEASURES[one].title for one in names)]
        table = Table(name, title, caption, header, labels=3)
        for stream in study.streams(names) if names else []:
            interface = stream.cell.about["target_" * (stream.role == "target") + "event_interface"]
            stats = [stream.stat(one) for one in names]
            # Most streams do not depend on the seed, and a column of zero deviations hides those that do.
            stats = [stat if (stat.std or 0) > 1e-9 else replace(stat, std=None) for stat in stats]
            entries = [shown(stat, MEASURES[one].digits) for stat, one in zip(stats, names, strict=True)]
            table.add([stream.cell.setting, stream.label, interface, *entries])
        yield table
