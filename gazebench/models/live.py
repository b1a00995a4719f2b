"""A model on samples as they come. It keeps a fixed amount of the past, and agrees with the offline path."""

import numpy as np
from numpy.typing import ArrayLike

from gazebench.errors import ConfigError
from gazebench.models.forecast import Forecast
from gazebench.tokenizers.live import LiveTokenizer


class Live:
    """Gives tokens. The subclass of a model that has states also embeds and forecasts."""

    def __init__(self, tokens: LiveTokenizer) -> None:
        self.tokens = tokens

    def push(self, time_ms: ArrayLike, yaw_deg: ArrayLike, pitch_deg: ArrayLike) -> np.ndarray:
        """Take one sample or several, and return the ids that became known. NaN is a lost sample."""
        return self.tokens.push(time_ms, yaw_deg, pitch_deg)

    def finish(self) -> np.ndarray:
        """The ids that were still waiting for more samples, when no more will come."""
        return self.tokens.finish()

    def embed(self) -> np.ndarray:
        """The state at the time of the latest sample, shape (width,)."""
        raise ConfigError("This model has no states. Train one with model=transformer.")

    def forecast(self, horizon_ms: float = 200) -> Forecast:
        """Where gaze will be `horizon_ms` after the latest sample, as a forecast of one row."""
        raise ConfigError("This model has no states to forecast from. Train one with model=transformer.")
