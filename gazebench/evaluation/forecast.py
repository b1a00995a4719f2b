"""Forecast gain: how many bits a representation knows about where the eye goes next."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from pydantic import Field

from gazebench.data.recording import Recording
from gazebench.data.splits import TRAIN, VALIDATION
from gazebench.errors import DataError
from gazebench.evaluation.base import Evaluation, Flag, Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.intervals import MIN_PEOPLE, interval
from gazebench.evaluation.keys import fingerprint
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.queries import Queries, age_inputs, make_queries, raw_inputs, token_inputs
from gazebench.evaluation.scores import Score
from gazebench.evaluation.stream import NO_TARGET_TRAINING, Stream
from gazebench.evaluation.undefined import NO_STATES, NO_TOKENS, Undefined
from gazebench.events import Tick
from gazebench.models.embedder import Embedder
from gazebench.models.learner import Model
from gazebench.store.bundle import Bundle
from gazebench.tokenizers import Channel, Tokenizer
from gazebench.tokenizers.features import PreviousEvent
from gazebench.tokenizers.quantizers import Grid
lazy from gazebench.evaluation import mixture

# For training, validation and scoring: the time between queries, and the most that are used.
QUERY_PLANS = ((30, 100_000), (200, 10_000), (200, 150_000))
MIN_QUERIES = 50
BLOCK_MS = 10_000  # queries this close count as one piece of evidence
LOOKAHEAD_RATIO, LOOKAHEAD_BITS = 1.25, 0.2  # on little data a model's states can beat the samples honestly
# As plain a tokenizer as can be that does not wait: what it gains is owed to having no delay.
TICK_STEPS = Tokenizer(
    "tick", (Channel(feature=PreviousEvent(), quantizer=Grid(range_deg=(24, 18))),), Tick()
)

GAIN = Metric(
    "forecast/{domain}_gain",
    "Forecast gain",
    "What the frozen model's state tells about the eye's next displacement, at one query every 200 ms.",
    unit="bits/query",
    better="higher",
    kind="answer",
    loss="{domain}_gain",
)


def _baseline(name: str, title: str, meaning: str) -> Metric:
    loss = f"{{domain}}_{name}_gain"
    return GAIN._replace(
        name=f"forecast/{loss}", title=title, meaning=meaning, kind="baseline", beside=GAIN.name, loss=loss
    )


RAW = _baseline("raw", "Raw samples", "The same head on 2 s of samples and their means. It is no ceiling.")
TICK = _baseline("tick", "Tick steps", "The same head on the last eight 30 ms steps, in 2 degree cells.")
DIRECT = _baseline("direct", "Tokens alone", "The same head on the last eight tokens, with no model.")
UNTRAINED = _baseline("untrained", "Untrained", "The same head on the model's state before training.")
AGE_ALONE = _baseline("age", "Age alone", "The same head on nothing but the age of the latest token.")
AGE = Metric(
    "forecast/{domain}_age_ms",
    "Token age",
    "The median time at a query since the gaze that the latest known token describes.",
    unit="ms",
    better="lower",
    kind="cost",
    digits=0,
)
NO_INPUT = Metric(
    "forecast/{domain}_no_input_bits",
    "No input",
    "The head's loss with no input.",
    unit="bits/query",
    kind="detail",
)
QUERIES = Metric("forecast/{domain}_queries", "Queries", "Scored in one fold.", kind="detail", digits=0)
BOUNDS = [
    Metric(
        f"forecast/{{domain}}_gain_{end}",
        f"Gain, {end}",
        "A 95% interval over 10 s blocks, which holds for these recordings only.",
        unit=GAIN.unit,
        kind="detail",
        pools=False,
    )
    for end in ("low", "high")
]
Inputs = Callable[[Recording, np.ndarray], np.ndarray]  # a row for each time


class Forecast(Evaluation):
    metrics = (GAIN, RAW, TICK, DIRECT, UNTRAINED, AGE_ALONE, AGE, NO_INPUT, QUERIES, *BOUNDS)
    method = (
        "Forecast gain is the fall in the loss of a mixture-density head on the displacement over the next "
        "{horizon_ms:g} ms when it is given the frozen model's state; every head was trained alike, on the "
        "training people of the dataset that it scores."
    )
    horizon_ms: float = Field(200, gt=0)
    keep_forecaster: bool = True  # save the model with a head for `model.forecast` and `model.generate`

    def run(self, context: Context) -> Outcomes:
        for stream in context.streams:
            model = context.model(stream)
            if not stream.trainable:
                yield from stream.undefined(self.metrics, NO_TARGET_TRAINING)
            elif not isinstance(model, Embedder):
                yield from stream.undefined(self.metrics, NO_STATES)
            elif any(corpus.upsampled for corpus in stream.corpora):
                why = Undefined("resample_hz interpolates between samples, which gives the future away")
                yield from stream.undefined(self.metrics, why)
            elif min(map(len, (heads := Heads(context, stream, self.horizon_ms)).cells)) < MIN_QUERIES:
                why = Undefined(
                    f"a split has under {MIN_QUERIES} queries whose segment lasts for eval.horizon_ms"
                )
                yield from stream.undefined(self.metrics, why)
            else:
                yield from _gains(context, stream, model, heads)

    def model_to_keep(self, context: Context) -> Model:
        """The measure's heads see states alone, at one horizon. The one that is kept is made for use."""
        model, training = context.models["source"], context.training
        if not (self.keep_forecaster and training and isinstance(model, Embedder)) or model.forecasts:
            return model
        if any(corpus.upsampled for corpus in context.source.corpora):
            return model
        with suppress(DataError):  # too little gaze, which the measure has reported
            return model.with_pooled_forecaster(
                training.data.sources, context.seed, training.trainer.max_steps
            )
        return model


class Heads:
    """One head for each kind of input, all trained alike. Jobs share the ones that they have in common."""

    def __init__(self, context: Context, stream: Stream, horizon_ms: float) -> None:
        self.context = context
        self.recordings = [stream.recordings(side) for side in (TRAIN, VALIDATION, stream.scored)]
        self.queries = [
            make_queries(recordings, horizon_ms, every_ms, limit)
            for recordings, (every_ms, limit) in zip(self.recordings, QUERY_PLANS, strict=True)
        ]
        self.cells = [queries.cells for queries in self.queries]
        self.key = [horizon_ms, *map(fingerprint, self.recordings)]

    def no_input(self) -> Bundle:
        def fit() -> Bundle:
            base = mixture.fit_marginal(self.cells[0])
            return Bundle({"base": base, "bits": mixture.marginal_bits(base, self.cells[-1])}, {})

        return self.context.cached(fit, self.key)

    def gain(self, inputs: Inputs, *key: Any) -> np.ndarray:
        """Each test query's bits saved. `key` names the inputs."""
        base = self.no_input().arrays

        def fit() -> Bundle:
            sides = [self.inputs(inputs, side) for side in range(len(self.queries))]
            bits = mixture.fit_head(base["base"], sides, self.cells, self.context.seed)
            return Bundle({"gain": base["bits"] - bits}, {})

        return self.context.cached(fit, self.key, self.context.seed, *key).arrays["gain"]

    def inputs(self, inputs: Inputs, side: int) -> np.ndarray:
        recordings = self.recordings[side]
        pairs = zip(recordings, self.queries[side].times_by_recording(len(recordings)), strict=True)
        rows = (row for recording, times_ms in pairs if len(times_ms) for row in inputs(recording, times_ms))
        # Into one array as they come, since each copy of a wide model's states takes 300 MB.
        first = next(rows)
        return np.fromiter(chain([first], rows), np.dtype((first.dtype, first.shape)), len(self.cells[side]))


def _gains(context: Context, stream: Stream, model: Embedder, heads: Heads) -> Outcomes:
    ages_ms: dict[Recording, np.ndarray] = {}

    def states(of: Embedder, recording: Recording, times_ms: np.ndarray) -> np.ndarray:
        vectors, ages_ms[recording] = of.states_at(recording, times_ms)
        return np.hstack([vectors, age_inputs(ages_ms[recording])], dtype=np.float32)

    def age_ms(recording: Recording, times_ms: np.ndarray) -> np.ndarray:
        if len(ages_ms.get(recording, ())) != len(times_ms):
            states(model, recording, times_ms)
        return ages_ms[recording]

    untrained = model.untrained(context.seed)
    gains = {
        GAIN: heads.gain(partial(states, model), "states", model),
        RAW: heads.gain(raw_inputs, "raw"),
        TICK: heads.gain(partial(token_inputs, TICK_STEPS), "tokens", TICK_STEPS),
        UNTRAINED: heads.gain(partial(states, untrained), "untrained", model),
        AGE_ALONE: heads.gain(lambda *query: age_inputs(age_ms(*query)), "age", model),
    }
    if context.learner.reads_tokens:
        gains[DIRECT] = heads.gain(partial(token_inputs, stream.tokenizer), "tokens", stream.tokenizer)
    else:
        yield stream.score(DIRECT, NO_TOKENS)
    test = heads.queries[-1]
    for metric, gain in gains.items():
        yield from stream.sums(metric, test.recording, gain)
    yield from stream.sums(NO_INPUT, test.recording, heads.no_input().arrays["bits"])
    yield stream.score(QUERIES, len(test.cells))
    low, high = _bounds(stream, test, gains[GAIN])
    yield from (low, high)
    ages = heads.inputs(age_ms, -1)
    known = ages[~np.isnan(ages)]
    yield stream.score(
        AGE, float(np.median(known)) if len(known) else Undefined("no query has a known token")
    )
    causal = max(gains[RAW].mean(), gains[TICK].mean())
    if low.total > max(LOOKAHEAD_RATIO * causal, causal + LOOKAHEAD_BITS):
        text = f"Forecast gain on {stream.name} is well above the raw samples'. Check the tokens' known_at."
        yield Flag(f"{stream.role}_looks_ahead", text)


def _bounds(stream: Stream, test: Queries, gain: np.ndarray) -> list[Score]:
    """Blocks of time stand in for people, whom one fold has too few of. Reports use people."""
    block = np.unique(np.c_[test.recording, test.time_ms // BLOCK_MS], axis=0, return_inverse=True)[1]
    sums = zip(np.bincount(block, gain).tolist(), np.bincount(block).tolist(), strict=True)
    blocks = [Score(GAIN.name, total, count, person=str(index)) for index, (total, count) in enumerate(sums)]
    if len(blocks) < MIN_PEOPLE:
        return stream.undefined(BOUNDS, Undefined("the test recordings are too short"))
    found = interval([blocks])
    return [stream.score(BOUNDS[0], found.low), stream.score(BOUNDS[1], found.high)]
