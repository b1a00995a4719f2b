"""The two files that hold a model."""

import json
from pathlib import Path

from gazebench.errors import StoreError
from gazebench.settings import Settings, describe
from gazebench.store.bundle import Bundle
from gazebench.store.owned import owned_files, write_owned
from gazebench.tokenizers import Tokenizer

MODEL_FILE, TOKENIZER_FILE = "model.safetensors", "tokenizer.json"
OWNER = "model"


def to_bytes(learner: Settings, saved: Bundle) -> bytes:
    # Where it started from is a path on this machine, which may hold a person's name.
    described = describe(learner.model_copy(update={"init": None}))
    return Bundle(saved.arrays, saved.facts | {"learner": described}).to_bytes()


def write_model(folder: Path, learner: Settings, tokenizer: Tokenizer, saved: Bundle) -> None:
    files = {TOKENIZER_FILE: json.dumps(tokenizer.to_json()).encode(), MODEL_FILE: to_bytes(learner, saved)}
    for name in files:
        if (folder / name).exists() and name not in owned_files(folder, OWNER):
            raise StoreError(
                f"{folder / name} is a run's or your own, and would be lost. Choose another folder."
            )
    write_owned(folder, OWNER, files)
