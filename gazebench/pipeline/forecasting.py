"""Forecast gain for one stream. Heads are cached by content, so jobs share what they have in common."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gazebench.data.splits import TRAIN, VALIDATION
from gazebench.evaluation import forecast
from gazebench.evaluation.bootstrap import MIN_GROUPS, Losses, paired_interval
from gazebench.evaluation.undefined import Measures, Undefined
from gazebench.models.ngram import NgramModel
from gazebench.pipeline.findings import Findings
from gazebench.pipeline.job import Job, fingerprint
from gazebench.pipeline.probing import NO_STATES
from gazebench.pipeline.scoring import NO_TARGET_TRAINING
from gazebench.pipeline.streams import Stream
from gazebench.store.bundle import Bundle
from gazebench.store.cache import Cache
from gazebench.store.keys import code_digest, digest

if TYPE_CHECKING:
    from gazebench.pipeline.scoring import Model

FORECAST_CODE = (
    "evaluation/forecast.py",
    "evaluation/mixture.py",
    "models/averaging.py",
    "pipeline/forecasting.py",
    "data/recording.py",
)
MIN_QUERIES = 50
NAMES = ("gain", "gain_low", "gain_high", "age_gain", "raw_gain", "no_input_bits", "age_ms", "queries")


def score_forecast(
    findings: Findings, job: Job, model: "Model", model_key: str, stream: Stream, cache: Cache
) -> None:
    prefix = f"forecast/{stream.domain}_"
    if isinstance(model, NgramModel) or not stream.trainable:
        findings.add(prefix, dict.fromkeys(NAMES, NO_STATES if stream.trainable else NO_TARGET_TRAINING))
        return
    if stream.corpus.upsampled:
        reason = Undefined("resample_hz is above the recorded rate, so interpolation gives the future away")
        findings.add(prefix, dict.fromkeys(NAMES, reason))
        return
    sides = (TRAIN, VALIDATION, stream.scored)
    queries = [forecast.make_queries(stream.recordings(side), job.eval.horizon_ms) for side in sides]
    if min(len(one.cells) for one in queries) < MIN_QUERIES:
        reason = Undefined(f"a split has under {MIN_QUERIES} queries whose segment lasts for eval.horizon_ms")
        findings.add(prefix, dict.fromkeys(NAMES, reason))
        return
    from gazebench.evaluation import mixture

    cells, test = [one.cells for one in queries], queries[-1]
    data_key = digest(code_digest(*FORECAST_CODE), *(column for one in queries for column in one))
    base = cache.get_or_make("heads", data_key, lambda: Bundle({"base": mixture.fit_marginal(cells[0])}, {}))
    no_input_bits = mixture.marginal_bits(base.arrays["base"], test.cells)

    def head(inputs_key: str, inputs: Callable[[int], np.ndarray]) -> Bundle:
        def fit() -> Bundle:
            arrays = [inputs(index) for index in range(len(sides))]
            bits, validation_bits = mixture.fit_head(base.arrays["base"], arrays, cells, job.seed)
            return Bundle({"gain": no_input_bits - bits}, {"validation_bits": validation_bits})

        return cache.get_or_make("heads", digest(data_key, inputs_key, job.seed), fit)

    def raw_head(lags_ms: tuple[int, ...]) -> Bundle:
        return head(
            digest(fingerprint(stream.corpus), stream.split.side, lags_ms),
            lambda index: forecast.raw_inputs(stream.recordings(sides[index]), queries[index], lags_ms),
        )

    known = [forecast.last_known(stream.tokens(side), one) for side, one in zip(sides, queries, strict=True)]
    ages = [forecast.age_inputs(age_ms) for _, age_ms in known]
    tokens_key = digest(*(array for side in sides for array in vars(stream.sequences(side)).values()))
    heads = {
        "gain": head(
            digest(model_key, tokens_key, *ages, *(last for last, _ in known)),
            lambda index: np.hstack(
                [model.states(stream.sequences(sides[index]), known[index][0]), ages[index]]
            ),
        ),
        "age_gain": head(digest(*ages), ages.__getitem__),
        "raw_gain": min(map(raw_head, forecast.RAW_LAGS_MS), key=lambda one: one.facts["validation_bits"]),
    }
    measures: Measures = {
        name: findings.add_losses(f"{stream.domain}_{name}", stream, test.recording, one.arrays["gain"])
        for name, one in heads.items()
    }
    age_ms = known[-1][1][known[-1][0] >= 0]
    measures |= _interval(test, heads["gain"].arrays["gain"]) | {
        "no_input_bits": float(no_input_bits.mean()),
        "age_ms": float(np.median(age_ms)) if len(age_ms) else Undefined("no query has a known token"),
        "queries": len(test.cells),
    }
    findings.add(prefix, measures)


def _interval(test: forecast.Queries, gain: np.ndarray) -> Measures:
    """Over blocks of time, so it holds for these test recordings. Reports give intervals over people."""
    starts = (np.diff(test.time_ms // forecast.BLOCK_MS, prepend=-1) != 0) | (
        np.diff(test.recording, prepend=-1) != 0
    )
    block = np.cumsum(starts) - 1
    if block[-1] + 1 < MIN_GROUPS:
        return dict.fromkeys(["gain_low", "gain_high"], Undefined("the test recordings are too short"))
    interval = paired_interval(Losses(np.bincount(block, gain)[None], np.bincount(block)[None]))
    return {"gain_low": interval.low, "gain_high": interval.high}
