"""Settle which dataset is the source and which the target."""

from collections.abc import Callable
from typing import Any

from gazebench.data.dataset import Dataset
from gazebench.errors import ConfigError, MissingDataset

Config = dict[str, Any]


def assign_roles(
    config: Config, dataset_named: Callable[[str], Config], *, target_required: bool
) -> str | None:
    """Fill in `same`, `none` and the codebook's dataset, and apply `direction`, all in place.

    Returns a note when the dataset's default target is not on disk.
    """
    if "reader" not in config["dataset"]:
        raise ConfigError(
            f"dataset={config['dataset'].get('name')} names no reader, so it cannot be the source."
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
    elif not target_required and config["direction"] == "forward":
        try:
            Dataset.from_config(target, "target").check("target")
        except MissingDataset as missing:
            config["target"], note = None, f"This run stays in domain. {missing}"

    if config["direction"] == "reverse":
        if config["target"] is None:
            raise ConfigError("direction=reverse needs a target. Add target=NAME.")
        for source, other in (("dataset", "target"), ("event_interface", "target_event_interface")):
            config[source], config[other] = config[other], config[source]

    codebook = config["tokenizer"].get("codebook", "source")
    if codebook == "pooled" and config["target"] is None:
        raise ConfigError("tokenizer.codebook=pooled needs a target. Add target=NAME.")
    if codebook not in (
        "source",
        "pooled",
        *(config[role]["name"] for role in ("dataset", "target") if config[role]),
    ):
        try:
            config["codebook_dataset"] = dataset_named(codebook)
        except ConfigError as error:
            raise ConfigError(f"tokenizer.codebook is source, pooled or a dataset. {error}") from None
    return note
