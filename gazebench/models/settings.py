"""Every shipped learner, under the names that configs and programs use. None of them imports torch."""

from gazebench.models.encoder.settings import EncoderSettings as EncoderSettings
from gazebench.models.encoder.settings import PretrainedSettings as PretrainedSettings
from gazebench.models.ngram import NgramSettings as NgramSettings
from gazebench.models.trainer_settings import TrainerSettings as TrainerSettings
from gazebench.models.transformer import TransformerSettings as TransformerSettings
