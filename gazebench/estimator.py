"""A model as a scikit-learn transformer."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from gazebench.data.frames import as_recording
from gazebench.data.recording import Recording, make_recording
from gazebench.data.screening import Unusable
from gazebench.errors import ConfigError, DataError
from gazebench.models.embedder import Embedder
from gazebench.models.learner import Model
from gazebench.trained import load_model


class WindowEmbedder(TransformerMixin, BaseEstimator):
    """Windows of gaze to one vector each. The model stays frozen, so `fit` learns nothing.

    `model` is a loaded model, its folder or "pretrained". A window is a recording, such as
    `recording.between(start_ms, end_ms)`, or anything that `as_recording` takes.
    """

    def __init__(self, model: Model | str | Path = "pretrained") -> None:
        self.model = model

    def fit(self, X: Any, y: Any = None) -> Self:
        model = self.model if isinstance(self.model, Model) else load_model(self.model)
        if not isinstance(model, Embedder):
            raise ConfigError(f"The model {model.learner.name} has no states to make vectors from.")
        self.model_ = model
        return self

    def transform(self, X: Iterable[Any]) -> np.ndarray:
        if not hasattr(self, "model_"):
            self.fit(X)
        if isinstance(X, Recording | dict) or hasattr(X, "columns"):
            raise DataError(
                "WindowEmbedder takes a list of windows. `model.embed_windows` cuts one recording."
            )
        return self.model_.pool(list(map(_as_window, X)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"gaze{index}" for index in range(self.model_.width)], dtype=object)


def _as_window(data: Any) -> Recording:
    try:
        return as_recording(data)
    except Unusable:  # a window may well lie in a blink
        return make_recording([], [], [])
