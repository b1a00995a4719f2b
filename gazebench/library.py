"""Datasets, interfaces and tokenizers by the names and defaults of the command line, without Hydra."""

import logging
import os
import warnings
from pathlib import Path
from typing import Any

from gazebench.data.corpus import Corpus
from gazebench.data.dataset import Dataset
from gazebench.data.frames import as_recording
from gazebench.data.recording import Recording
from gazebench.events import EventInterface, Events, interface_from_config
from gazebench.settings import merge, preset
from gazebench.tokenizers import Tokenizer


def read(dataset: str, root: str | Path | None = None, **settings: Any) -> list[Recording]:
    """The recordings of a dataset or format, such as `read("tobii", "my_export")`, sorted by id."""
    return read_corpus(dataset, root, **settings).recordings


def read_corpus(dataset: str, root: str | Path | None = None, **settings: Any) -> Corpus:
    config = preset("dataset", dataset) | settings
    data_root = os.environ.get("GAZEBENCH_DATA", "data")
    config["root"] = root or str(config.get("root", "")).replace("${data_root}", data_root) or None
    corpus = Dataset.from_config(config).load()
    for recording, reason in corpus.left_out.items():
        warnings.warn(f"Left out {recording}: {reason}", stacklevel=3)
    for note in corpus.notes:
        logging.getLogger(__name__).warning("Note on %s: %s", corpus.name, note)
    return corpus


def detect_events(recording: Any, interface: str = "ivt", **settings: Any) -> Events:
    return interface_from_config(preset("event_interface", interface) | settings).events_of(
        as_recording(recording)
    )


def make_tokenizer(
    name: str | Path = "ang_delta", *, event_interface: str | EventInterface | None = None, **settings: Any
) -> Tokenizer:
    """By name, or from a YAML file. `feature=` and `quantizer=` swap a part; the rest are settings."""
    parts: dict[str, str] = {
        part: settings.pop(part) for part in ("feature", "quantizer") if part in settings
    }
    config = merge(preset("tokenizer", str(name), parts), settings)
    interface = event_interface or config.get("events") or "ivt"
    if isinstance(interface, str):
        interface = interface_from_config(preset("event_interface", interface))
    return Tokenizer.from_config(config, interface)
