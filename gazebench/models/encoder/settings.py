"""`model=encoder` and `model=pretrained`. torch is imported only once it is needed."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from gazebench.models.files import MODEL_FILE, TOKENIZER_FILE
from gazebench.models.learner import Learner, Model, TrainingData
from gazebench.models.saved import open_model
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.store.bundle import Bundle, read_bundle
from gazebench.tokenizers import Tokenizer, load_tokenizer
lazy from gazebench.models.devices import load_weights
lazy from gazebench.models.encoder.model import GazeEncoder
lazy from gazebench.models.encoder.network import new_network
lazy from gazebench.models.encoder.pairs import pair_batches
lazy from gazebench.models.training import train

PRETRAINED, PRETRAINED_FOLDER = "pretrained", Path(__file__).with_name("pretrained")


class EncoderSettings(Learner):
    name: str = "encoder"
    width: int = Field(96, ge=2, le=1024)
    layers: int = Field(5, ge=1, le=8)  # a state rests on 2 ** layers patches of 100 ms
    simulated_share: float = Field(0.8, ge=0, le=1)  # of the training draws

    reads_tokens: ClassVar[bool] = False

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
        network = new_network(self.width, self.layers, seed)
        if start is not None:
            self.require_continues(start)
            load_weights(network, start.saved.arrays)
        batches = pair_batches(data, self.simulated_share, trainer, seed)
        saved = train(
            network, batches, trainer, seed, name=data.name, checkpoint=checkpoint, progress=progress
        )
        # The head that was trained along saw gaze through simulated trackers. This one sees it as it is.
        model = self.load(_halved(saved), data.tokenizer, trainer)
        return _halved(model.with_pooled_forecaster(data.sources, seed, trainer.max_steps).saved)

    def load(
        self, saved: Bundle, tokenizer: Tokenizer, trainer: TrainerSettings | None = None
    ) -> GazeEncoder:
        return GazeEncoder(self, tokenizer, saved, trainer.accelerator if trainer else "auto")


class PretrainedSettings(Learner):
    """The encoder that comes with gazebench, as it is."""

    name: str = PRETRAINED

    reads_tokens: ClassVar[bool] = False

    def ready(self) -> Model:
        saved = read_bundle(PRETRAINED_FOLDER / MODEL_FILE)
        return open_model(saved, load_tokenizer(PRETRAINED_FOLDER / TOKENIZER_FILE))


def _halved(saved: Bundle) -> Bundle:
    """Weights are stored in 16 bits and computed with in 32, which halves the file."""
    arrays = {
        name: array.astype("float16") if array.ndim > 1 and array.dtype.kind == "f" else array
        for name, array in saved.arrays.items()
    }
    return Bundle(arrays, saved.facts)
