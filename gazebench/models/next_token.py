"""The base of learners whose network predicts the next token. torch is imported only once it is needed."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field
lazy from torch import Tensor, nn

from gazebench.errors import ConfigError
from gazebench.models.learner import Learner, Model, TrainingData
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.store.bundle import Bundle
from gazebench.tokenizers import Tokenizer
lazy from gazebench.models.network import BodyNetwork, Network
lazy from gazebench.models.neural import NeuralModel, new_network, start_network
lazy from gazebench.models.training import train
lazy from gazebench.models.windows import window_batches

MAX_CONTEXT = 512  # at 2,048, which stored models may have, a step takes 8 CPU-seconds and a token 18 ms


class NextTokenLearner(Learner):
    """Subclass this and define `body`. Training, scoring, states and saving are done for you."""

    context_len: int = Field(16, ge=1, le=2048)
    width: int = Field(64, ge=2, le=2048)
    targets: Literal["all", "last"] = "all"  # learn from every position of a window, or its last

    def check(self, tokenizer: Tokenizer) -> None:
        if self.context_len > MAX_CONTEXT and not self.init:
            raise ConfigError(
                f"model.context_len={self.context_len} is over the limit of {MAX_CONTEXT}. To see further "
                "back, use a tokenizer with fewer tokens a second."
            )

    def body(self) -> nn.Module:
        """New causal layers from embedded tokens to states, both of shape (batch, context_len, width)."""
        raise NotImplementedError

    def run_body(self, body: Any, embedded: Tensor) -> Tensor:
        """Override this for layers that take or return more than one tensor."""
        return body(embedded)

    def network(self, vocab_size: int) -> Network:
        """The whole network. `vocab_size` is 0 for continuous values."""
        return BodyNetwork(self, vocab_size, self.body(), self.run_body)

    def fit(
        self,
        data: TrainingData,
        trainer: TrainerSettings,
        seed: int,
        *,
        start: Model | None = None,
        checkpoint: Path | None = None,
        progress: str | None = None,
    ) -> Bundle:
        network = new_network(self.network, data.tokenizer.vocab_size, seed)
        start_network(network, self, data, start)
        batches = window_batches(data, network, trainer, seed)
        return train(
            network, batches, trainer, seed, name=data.name, checkpoint=checkpoint, progress=progress
        )

    def load(
        self, saved: Bundle, tokenizer: Tokenizer, trainer: TrainerSettings | None = None
    ) -> NeuralModel:
        return NeuralModel(self, self.network, tokenizer, saved, trainer.accelerator if trainer else "auto")
