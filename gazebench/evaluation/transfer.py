"""The source model's next-token loss, in domain and on the target."""

import math

import numpy as np

from gazebench.evaluation.base import Evaluation, Flag, Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Formula, Metric
from gazebench.evaluation.stream import Stream
from gazebench.evaluation.stream_health import NO_DURATION, collapsed
from gazebench.evaluation.undefined import CONTINUOUS, NO_TOKENS, ONE_TOKEN, Undefined, Value
from gazebench.models.learner import TokenScorer

BITS = Metric(
    "{domain}/bits",
    "Loss",
    "The cross-entropy of each scored token, given those before it.",
    unit="bits/token",
    better="lower",
    kind="answer",
    per_token=True,
    loss="{domain}",
)
PERPLEXITY = Metric(
    "{domain}/ppl",
    "Perplexity",
    "Two to the power of the loss. A coarser tokenizer always has a lower one.",
    better="lower",
    digits=2,
    per_token=True,
    formula=Formula("exp2", (BITS.name,)),
)
DEGRADATION = Metric(
    "ood/degradation",
    "Degradation",
    "The relative rise in perplexity, or in MSE for continuous values, from the source to the target.",
    better="lower",
    formula=Formula("relative_change", ("ood/ppl", "ind/ppl"), otherwise=("ood/mse", "ind/mse")),
    role="target",
)
TOKENS = Metric(
    "{domain}/tokens", "Scored tokens", "Tokens in one fold's scored split.", kind="detail", digits=0
)
RATE = Metric(
    "{domain}/bits_per_s",
    "Rate",
    "The loss of a second of gaze: what it would take to store.",
    "Rate distortion",
    unit="bits/s",
    kind="detail",
    digits=1,
)
DENSITY = Metric(
    "{domain}/density_bits",
    "NLL in bits",
    "The negative log density of each pair of continuous values.",
    "Continuous",
    better="lower",
    kind="detail",
    loss="{domain}",
)
NLL = DENSITY._replace(
    name="{domain}/nll",
    title="NLL",
    unit="nats",
    kind="result",
    loss=None,
    formula=Formula("nats", (DENSITY.name,)),
)
MSE = Metric(
    "{domain}/mse",
    "MSE",
    "The mean squared error, in units standardised on the source's training split.",
    "Continuous",
    better="lower",
)
R2 = Metric("{domain}/r2", "R²", "1 is perfect, and 0 is as good as the mean.", "Continuous", better="higher")


class Transfer(Evaluation):
    metrics = (BITS, PERPLEXITY, DEGRADATION, TOKENS, RATE, DENSITY, NLL, MSE, R2)
    method = "Each held-out token was predicted once from those before it, and losses are weighted by token."

    def check(self, context: Context) -> None:
        for stream in context.streams if context.learner.reads_tokens else []:
            context.require_sides(stream)

    def run(self, context: Context) -> Outcomes:
        for stream in context.streams:
            model = context.model(stream)
            if not isinstance(model, TokenScorer):
                yield from stream.undefined([BITS, RATE], NO_TOKENS)
                continue
            test = stream.sequences(stream.scored)
            recording, bits = test.token_recording(), scored_bits(context, stream)
            yield stream.score(TOKENS, len(test))
            if stream.tokenizer.continuous:
                squares = np.mean(model.errors(test) ** 2, axis=1)
                yield from stream.undefined([BITS, RATE], CONTINUOUS)
                yield from stream.sums(DENSITY, recording, bits)
                yield from stream.sums(MSE, recording, squares)
                yield stream.score(R2, r_squared(test.values, squares.mean()))
            else:
                yield from stream.sums(BITS, recording, bits)
                yield from _rate(stream, np.bincount(recording, bits))
                yield from _flags(stream, float(bits.mean()))
        if context.target and context.learner.reads_tokens and any(map(has_one_token, context.streams)):
            yield context.target.score(DEGRADATION, ONE_TOKEN)


def scored_bits(context: Context, stream: Stream, model: str = "source") -> np.ndarray:
    """A model's loss on each scored token. Several measures need it, so it is kept for the job."""
    if (key := (stream.role, model)) not in context.losses:
        scorer = context.models[model]
        assert isinstance(scorer, TokenScorer)
        context.losses[key] = scorer.bits(stream.sequences(stream.scored))
    return context.losses[key]


def has_one_token(stream: Stream) -> bool:
    return bool(np.ptp(stream.sequences(stream.scored).values, axis=0).max() == 0)


def r_squared(values: np.ndarray, mse: float) -> Value:
    variance = float(values.astype(float).var(axis=0).mean())
    return 1 - mse / variance if variance > 0 else Undefined("the values never change")


def _rate(stream: Stream, bits_by_recording: np.ndarray) -> Outcomes:
    timed = [
        stream.sum(RATE, index, bits, seconds)
        for index, bits in zip(stream.indices(stream.scored), bits_by_recording, strict=False)
        if len(stream.all_tokens[index]) and (seconds := stream.all_recordings[index].duration_s)
    ]
    yield from timed or [stream.score(RATE, NO_DURATION)]


def _flags(stream: Stream, bits: float) -> Outcomes:
    if stream.role == "source":
        yield from collapsed(stream, bits)
    if bits > (uniform := math.log2(stream.tokenizer.vocab_size)):
        text = f"On {stream.name} the model is worse than a uniform guess ({uniform:.2f} bits)."
        yield Flag(f"{stream.role}_worse_than_uniform", text)
