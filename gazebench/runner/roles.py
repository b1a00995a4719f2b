"""Settle which dataset is the source and which the target."""

from collections.abc import Callable
from typing import Any

from gazebench.data.dataset import Dataset
from gazebench.errors import ConfigError, MissingDataset

Config = dict[str, Any]
CODEBOOK = "codebook_dataset"  # the config's key for a third dataset that `tokenizer.codebook` names


def assign_roles(
    config: Config, dataset_named: Callable[[str], Config], *, target_required: bool
) -> str | None:
    """Fill in `same`, `none` and the codebook's dataset, and apply `direction`, all in place.

    Returns a note when the dataset's default target is not on disk.
    """
    sources = sources_of(config["dataset"])
    for source in sources.values():
        if "reader" not in source:
            raise ConfigError(f"dataset={source.get('name')} names no reader, so it cannot be the source.")
    if len(sources) > 1 and (config["direction"] == "reverse" or config["target"]["name"] == "same"):
        raise ConfigError(
            "direction=reverse and target=same would make the source a target, which is one dataset. "
            f"dataset={config['dataset']['name']} has several, so use direction=forward and name a target."
        )
    if config["target_event_interface"]["name"] == "same":
        config["target_event_interface"] = dict(config["event_interface"])
    target, note = config["target"], None
    if target["name"] == "none":
        config["target"] = None
    elif target["name"] == "same":
        config["target"] = config["dataset"] | {
            key: value for key, value in target.items() if value != "same"
        }
    elif not target_required and config["direction"] == "forward" and (missing := why_missing(target)):
        config["target"], note = None, f"This run stays in domain. {missing}"

    if config["direction"] == "reverse":
        if config["target"] is None:
            raise ConfigError("direction=reverse needs a target. Add target=NAME.")
        for first, second in (("dataset", "target"), ("event_interface", "target_event_interface")):
            config[first], config[second] = config[second], config[first]

    codebook = config["tokenizer"].get("codebook", "source")
    if codebook == "pooled" and config["target"] is None:
        raise ConfigError("tokenizer.codebook=pooled needs a target. Add target=NAME.")
    in_the_job = [
        dataset["name"] for dataset in [*sources_of(config["dataset"]).values(), config["target"]] if dataset
    ]
    if codebook not in ("source", "pooled", *in_the_job):
        try:
            config[CODEBOOK] = dataset_named(codebook)
        except ConfigError as error:
            raise ConfigError(f"tokenizer.codebook is source, pooled or a dataset. {error}") from None
    return note


def sources_of(dataset: Config, key: str = "dataset") -> dict[str, Config]:
    """By config key: `dataset` alone, or `dataset.NAME` for each of a list."""
    several = {f"{key}.{name}": source for name, source in dataset.items() if isinstance(source, dict)}
    return several if several and "reader" not in dataset else {key: dataset}


def why_missing(target: Config) -> str | None:
    try:
        Dataset.from_config(target, "target").check("target")
    except MissingDataset as missing:
        return str(missing)
    return None
