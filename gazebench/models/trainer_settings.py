"""How a network is trained, and on what device."""

from typing import Literal

from pydantic import Field

from gazebench.settings import Settings


class TrainerSettings(Settings):
    max_steps: int = Field(2000, ge=1)
    batch_size: int = Field(64, ge=1, le=65_536)  # windows; a small dataset gets fewer
    learning_rate: float = Field(0.004, gt=0)
    weight_decay: float = Field(0.6, ge=0)
    patience: int | None = Field(2, ge=1)  # validations without a gain before stopping; None never stops
    min_gain_bits: float = Field(0.01, ge=0)  # a smaller fall from one validation to the next is no gain
    threads: int = Field(1, ge=1)  # threads reorder sums, and training amplifies that to hundredths of a bit
    sampling: Literal["token", "recording"] = "token"  # what is drawn uniformly
    max_windows_per_recording: int | None = Field(None, ge=1)
    accelerator: Literal["auto", "cpu", "cuda"] = "auto"
