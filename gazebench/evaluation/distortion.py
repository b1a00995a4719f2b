"""How far decoding lands from the feature that was encoded."""

from collections.abc import Sequence

import numpy as np

from gazebench.evaluation.base import Evaluation, Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.transfer import RATE
from gazebench.evaluation.undefined import NO_TOKENS, Undefined
from gazebench.tokenizers import Tokenizer, Tokens
from gazebench.tokenizers.features import Nothing

RMS = Metric(
    "distortion/{domain}_rms_deg",
    "RMS distortion",
    "The error of a decoded token. It only compares quantizers of one feature on one interface.",
    RATE.table,
    unit="°",
    better="lower",
    kind="detail",
    digits=2,
    rate=RATE.name,
)
P95 = RMS._replace(name="distortion/{domain}_p95_deg", title="95th percentile", rate=None)


class Distortion(Evaluation):
    metrics = (RMS, P95)

    def run(self, context: Context) -> Outcomes:
        for stream in context.streams:
            error_deg: np.ndarray | Undefined = NO_TOKENS
            if context.learner.reads_tokens:
                error_deg = decoding_error_deg(stream.tokenizer, stream.tokens(stream.scored))
            if isinstance(error_deg, Undefined):
                yield from stream.undefined(self.metrics, error_deg)
            else:
                yield stream.score(RMS, float(np.sqrt(np.mean(error_deg**2))))
                yield stream.score(P95, float(np.percentile(error_deg, 95)))


def decoding_error_deg(tokenizer: Tokenizer, recordings: Sequence[Tokens]) -> np.ndarray | Undefined:
    """Of the tokens that have a target, in the last channel: the one that `tokenizer/quantizer` sets."""
    if isinstance(tokenizer.channels[-1].feature, Nothing):
        return Undefined("the tokens encode no position or motion")
    parts = []
    for tokens in recordings:
        keep = (tokens.channel == len(tokenizer.channels) - 1) & ~np.isnan(tokens.feature_deg[:, 0])
        if keep.any():
            # An outside token says nothing of where the eye went, so its error is the whole value.
            decoded_deg = np.nan_to_num(tokenizer.decode(tokens.values[keep]))
            parts.append(np.hypot(*(decoded_deg - tokens.feature_deg[keep]).T))
    return np.concatenate(parts) if parts else Undefined("no token has a target")
