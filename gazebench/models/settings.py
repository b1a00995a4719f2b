"""What defines a model and its training."""

from typing import Literal, Self

from pydantic import Field, model_validator

from gazebench.models.trainer_settings import TrainerSettings as TrainerSettings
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
