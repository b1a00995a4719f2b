"""How a network is trained, and on what device."""

import pkgutil
from typing import Any, Literal

from pydantic import Field, field_validator

from gazebench.settings import Settings

MAX_BATCH = 65_535  # the most that a GPU's attention kernel takes
# All that these do ends up in the model and its curve, which the cache keeps.
REPLAYED_CALLBACKS = (
    "pytorch_lightning.callbacks.EarlyStopping",
    "pytorch_lightning.callbacks.LearningRateMonitor",
)

Accelerator = Literal["auto", "cpu", "cuda", "gpu"]


class TrainerSettings(Settings):
    max_steps: int = Field(2000, ge=1)
    batch_size: int = Field(64, ge=1, le=MAX_BATCH)  # windows over all devices; a small dataset gets fewer
    learning_rate: float = Field(0.004, gt=0)
    weight_decay: float = Field(0.6, ge=0)
    # Validations without a gain before stopping. None fixes the budget: `max_steps` of `batch_size` each.
    patience: int | None = Field(2, ge=1)
    min_gain_bits: float = Field(0.01, ge=0)  # a smaller fall from one validation to the next is no gain
    threads: int = Field(1, ge=1)  # threads reorder sums, and training amplifies that to hundredths of a bit
    sampling: Literal["token", "recording"] = "token"  # what is drawn uniformly
    max_windows_per_recording: int | None = Field(None, ge=1)
    accelerator: Accelerator = "auto"
    devices: int = Field(1, ge=1)
    strategy: Literal["auto", "ddp", "ddp_spawn", "ddp_fork", "ddp_notebook"] = "auto"
    precision: Literal[32, "32-true", "bf16-mixed", "16-mixed"] = "32-true"
    gradient_clip_val: float | None = Field(None, ge=0)
    callbacks: list[dict[str, Any]] = Field(default_factory=list)  # each a `_target_` with its arguments

    @field_validator("callbacks")
    @classmethod
    def _callbacks_exist(cls, callbacks: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for callback in callbacks:
            if "_target_" not in callback:
                raise ValueError("each callback names its class as `_target_`")
            try:
                pkgutil.resolve_name(str(callback["_target_"]))
            except (ImportError, AttributeError) as error:
                raise ValueError(f"cannot import {callback['_target_']!r} ({error})") from None
        return callbacks

    @property
    def must_run(self) -> bool:
        """Whether a callback may do something, such as write files, that a cached model leaves undone."""
        return any(callback["_target_"] not in REPLAYED_CALLBACKS for callback in self.callbacks)
