"""A finished run's tokenizer and model, for use on new recordings."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gazebench.errors import ConfigError, StoreError
from gazebench.models.ngram import NgramModel
from gazebench.pipeline.training import open_model
from gazebench.results.folder import read_result
from gazebench.store.bundle import read_bundle
from gazebench.tokenizers import Sequences, Tokenizer, load_tokenizer
from gazebench.tokenizers.tokens import Clock

if TYPE_CHECKING:
    from gazebench.pipeline.scoring import Model


@dataclass(frozen=True)
class TrainedModel:
    """Rows follow `tokenizer.encode(recording)`. Short sequences are not dropped."""

    tokenizer: Tokenizer
    model: "Model"

    def score(self, recording: Any) -> np.ndarray:
        """Each token's loss in bits."""
        sequences = Sequences.of([self.tokenizer.encode(recording)])
        return self.model.bits(sequences) if len(sequences) else np.empty(0)

    def embed(
        self, recording: Any, times_ms: ArrayLike | None = None, clock: Clock | None = None
    ) -> np.ndarray:
        """The state after each token, or after the last token known at each time: zeros if there is none."""
        if isinstance(self.model, NgramModel):
            raise ConfigError("An n-gram model has no states. Train one with model=transformer.")
        tokens = self.tokenizer.encode(recording)
        last = (
            np.arange(len(tokens))
            if times_ms is None
            else np.atleast_1d(tokens.count_known(times_ms, clock)) - 1
        )
        return self.model.states(Sequences.of([tokens]), last)


def load_model(folder: str | Path) -> TrainedModel:
    """The source model of a run, or of one job of a sweep."""
    folder = Path(folder)
    if "model.safetensors" not in read_result(folder).files:
        raise StoreError(f"{folder} holds no model: eval=health and task=tokenize train none.")
    bundle = read_bundle(folder / "model.safetensors")
    return TrainedModel(load_tokenizer(folder / "tokenizer.json"), open_model(bundle))
