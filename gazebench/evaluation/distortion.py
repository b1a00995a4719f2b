"""How far decoding lands from the feature that was encoded."""

from collections.abc import Sequence

import numpy as np

from gazebench.evaluation.undefined import Measures, Undefined
from gazebench.tokenizers import Tokenizer, Tokens
from gazebench.tokenizers.features import Nothing


def distortion(tokenizer: Tokenizer, recordings: Sequence[Tokens]) -> Measures:
    """Over the tokens that have a target, in the last channel: the one that `tokenizer/quantizer` sets."""
    names = ("rms_deg", "p95_deg")
    if isinstance(tokenizer.channels[-1].feature, Nothing):
        return dict.fromkeys(names, Undefined("the tokens encode no position or motion"))
    channel = len(tokenizer.channels) - 1
    rows = [(one.channel == channel) & ~np.isnan(one.feature_deg[:, 0]) for one in recordings]
    values = np.concatenate([one.values[keep] for one, keep in zip(recordings, rows, strict=True)])
    feature_deg = np.concatenate([one.feature_deg[keep] for one, keep in zip(recordings, rows, strict=True)])
    if not len(values):
        return dict.fromkeys(names, Undefined("no token has a target"))
    # An outside token says nothing of where the eye went, so its error is the whole value.
    error_deg = np.hypot(*(np.nan_to_num(tokenizer.decode(values)) - feature_deg).T)
    return {"rms_deg": float(np.sqrt(np.mean(error_deg**2))), "p95_deg": float(np.percentile(error_deg, 95))}
