"""Events to tokens: features, quantizers and their combinations."""

from gazebench.tokenizers.channel import Channel, Status
from gazebench.tokenizers.features import Feature, Measured, Motion
from gazebench.tokenizers.fitted import Fitted
from gazebench.tokenizers.quantizers import Quantizer
from gazebench.tokenizers.times import Clock, recording_times
from gazebench.tokenizers.tokenizer import Tokenizer, load_tokenizer
from gazebench.tokenizers.tokens import Sequences, Tokens

__all__ = [
    "Channel",
    "Clock",
    "Feature",
    "Fitted",
    "Measured",
    "Motion",
    "Quantizer",
    "Sequences",
    "Status",
    "Tokenizer",
    "Tokens",
    "load_tokenizer",
    "recording_times",
]
