"""What defines a model and its training."""

from typing import Literal, Self

from pydantic import Field, model_validator

from gazebench.settings import Settings

MAX_CONTEXT = 2048


class ModelSettings(Settings):
    name: str


class TransformerSettings(ModelSettings):
    name: str = "transformer"
    context_len: int = Field(16, ge=1, le=MAX_CONTEXT)
    layers: int = Field(2, ge=1, le=48)
    width: int = Field(64, ge=2, le=2048)
    heads: int = Field(4, ge=1)
    targets: Literal["all", "last"] = "all"  # learn from every position of a window, or its last

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


class NgramSettings(ModelSettings):
    name: str = "ngram"
    order: int = Field(3, ge=1, le=16)
    discount: float = Field(0.75, gt=0, lt=1)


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
