"""A finished run's model, for use on new recordings."""

from pathlib import Path

import gazebench.models.settings  # noqa: F401  (a saved model opens only as a learner that is imported)
from gazebench.errors import StoreError
from gazebench.models.encoder.settings import PRETRAINED, PRETRAINED_FOLDER
from gazebench.models.files import MODEL_FILE, TOKENIZER_FILE
from gazebench.models.learner import Model
from gazebench.models.saved import open_model
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.settings import build
from gazebench.store.bundle import read_bundle
from gazebench.tokenizers import load_tokenizer


def load_model(source: str | Path, accelerator: str = "auto") -> Model:
    """The "pretrained" one, or the model of a run, of a sweep's job, or of a folder with its two files."""
    folder = PRETRAINED_FOLDER if source == PRETRAINED else Path(source).expanduser()
    if not (folder / MODEL_FILE).exists():
        raise StoreError(f"{folder} holds no model: {_why_no_model(folder)}.")
    trainer = build(TrainerSettings, {"accelerator": accelerator}, "")
    return open_model(read_bundle(folder / MODEL_FILE), load_tokenizer(folder / TOKENIZER_FILE), trainer)


def _why_no_model(folder: Path) -> str:
    if not folder.is_dir():
        return "there is no such folder"
    if jobs := sorted(folder.glob(f"jobs/*/{MODEL_FILE}")):
        return f"it is a sweep, so name one of its jobs, such as {jobs[0].parent}"
    return f"it has no {MODEL_FILE} (eval=health and task=tokenize train none)"
