"""A model as one file that names its learner. Opening it runs no code."""

from typing import Any

from gazebench.errors import StoreError
from gazebench.models.learner import Learner, Model
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.settings import build, import_path
from gazebench.store.bundle import Bundle
from gazebench.tokenizers import Tokenizer

# Release 0.1 had two kinds of model, and named them so.
OLD_KINDS = {
    "ngram": "gazebench.models.ngram.NgramSettings",
    "transformer": "gazebench.models.transformer.TransformerSettings",
}


def open_model(saved: Bundle, tokenizer: Tokenizer, trainer: TrainerSettings | None = None) -> Model:
    facts = saved.facts
    described = facts.get("learner") or _from_format_1(facts)
    classes = [Learner]
    for cls in classes:
        classes.extend(cls.__subclasses__())
    known = {import_path(cls): cls for cls in classes}
    if described["class"] not in known:
        raise StoreError(
            f"The model's learner {described['class']} is unknown. If you trust that module, import it first."
        )
    return build(known[described["class"]], described["settings"], "model").load(saved, tokenizer, trainer)


def _from_format_1(facts: dict[str, Any]) -> dict[str, Any]:
    implied = {"attention": "full"} if facts["kind"] == "transformer" else {}
    return {"class": OLD_KINDS[facts["kind"]], "settings": facts["settings"] | implied}
