"""What is lost by not training on the target: the source model against one that was trained there."""

import numpy as np

from gazebench.data.splits import TRAIN
from gazebench.evaluation.base import Evaluation, Flag, Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Formula, Metric
from gazebench.evaluation.stream import NO_TARGET_TRAINING
from gazebench.evaluation.stream_health import collapsed
from gazebench.evaluation.training import Training, training_data
from gazebench.evaluation.transfer import has_one_token, scored_bits
from gazebench.evaluation.undefined import CONTINUOUS, NO_TOKENS, ONE_TOKEN, Undefined
from gazebench.models.ngram import kneser_ney_bits
from gazebench.tokenizers import Sequences

SIZE_RATIO = 1.5
SIMILAR_SIZES = Undefined("the two training splits are already of a similar size")
REGRET = Metric(
    "regret/raw",
    "Regret",
    "The source model's loss on the target, minus that of a model trained there.",
    unit="bits/token",
    better="lower",
    kind="answer",
    per_token=True,
    role="target",
)
SIZE_MATCHED = REGRET._replace(
    name="regret/size_matched",
    title="Size-matched regret",
    meaning="Regret with both models trained on as many tokens, so that the amount of data plays no part.",
    kind="result",
    beside=REGRET.name,
)
REFERENCE = REGRET._replace(
    name="regret/reference_bits",
    title="Target's own model",
    meaning="The loss of the same model, trained on the target.",
    kind="result",
    loss="reference",
)
BASELINES = {
    name: REFERENCE._replace(
        name=f"regret/{name}_bits",
        title=name.capitalize(),
        meaning=f"The loss of a Kneser-Ney model of order {order}, trained on the target.",
        kind="detail",
        loss=name,
    )
    for order, name in enumerate(["unigram", "markov"], 1)
}
NORMALISED = [
    Metric(
        f"regret/norm_{name}",
        f"{baseline.title} norm.",
        f"Regret over the lead of the target's own model on its {name} baseline. Above 1 is worse than that.",
        better="lower",
        formula=Formula("share_of_lead", ("ood/bits", REFERENCE.name, baseline.name)),
        role="target",
    )
    for name, baseline in BASELINES.items()
]


class Regret(Evaluation):
    metrics = (REGRET, SIZE_MATCHED, REFERENCE, *BASELINES.values(), *NORMALISED)
    method = (
        "Regret is the source model's loss on the target minus that of the same model trained there; "
        "size-matched regret cuts the larger training split to the size of the smaller."
    )
    size_matched: bool = True  # it costs one more model

    def trainings(self, context: Context) -> dict[str, Training]:
        if not (context.target and context.training) or _why_not(context):
            return {}
        reference = context.training.on(training_data(context.target))
        smaller, larger = sorted([context.training, reference], key=_size)
        if not self.size_matched or _size(larger) < SIZE_RATIO * _size(smaller):
            return {"reference": reference}
        share = _size(smaller) / _size(larger)
        sizes = np.diff(np.rint(np.cumsum([0, *map(len, larger.data.train)]) * share)).astype(int)
        cut = [excerpts(*pair, context.seed) for pair in zip(larger.data.train, sizes, strict=True)]
        name = "cut_reference" if larger is reference else "cut_source"
        return {"reference": reference, name: larger.with_data("cut", train=cut)}

    def run(self, context: Context) -> Outcomes:
        if not (target := context.target):
            return
        if why := _why_not(context):
            yield from target.undefined(self.metrics, why)
            return
        test = target.sequences(target.scored)
        recording = test.token_recording()
        source, reference = (scored_bits(context, target, model) for model in ("source", "reference"))
        yield from target.sums(REGRET, recording, source - reference)
        yield from target.sums(REFERENCE, recording, reference)
        yield from collapsed(target, float(reference.mean()))
        if "cut_source" in context.models:
            yield from target.sums(
                SIZE_MATCHED, recording, scored_bits(context, target, "cut_source") - reference
            )
        elif "cut_reference" in context.models:
            yield from target.sums(
                SIZE_MATCHED, recording, source - scored_bits(context, target, "cut_reference")
            )
        elif self.size_matched:
            yield target.score(SIZE_MATCHED, SIMILAR_SIZES)
        if source.mean() < reference.mean():
            text = f"Regret is negative: the model trained on {target.name} is a weak reference."
            yield Flag("negative_regret", text)

        by_order = kneser_ney_bits(target.sequences(TRAIN), test, target.tokenizer.vocab_size, [1, 2])
        for (name, metric), bits in zip(BASELINES.items(), by_order.values(), strict=True):
            yield from target.sums(metric, recording, bits)
            if reference.mean() > bits.mean() + 1e-9:
                text = f"The model trained on {target.name} is worse than a {name} baseline."
                yield Flag(f"reference_below_{name}", text)
        if has_one_token(target):
            yield from target.undefined(NORMALISED, ONE_TOKEN)


def excerpts(sequences: Sequences, size: int, seed: int) -> Sequences:
    """`size` of the tokens: the same share of every recording, in one piece from a random place."""
    recording = sequences.token_recording()
    lengths = np.bincount(recording)
    kept = np.diff(np.rint(np.cumsum(lengths) * size / len(sequences)), prepend=0).astype(int)
    first = np.cumsum(lengths) - lengths + np.random.default_rng(seed).integers(lengths - kept + 1)
    place = np.arange(len(sequences)) - first[recording]
    keep = (place >= 0) & (place < kept[recording])
    sequence = np.repeat(np.arange(len(sequences.lengths)), sequences.lengths)
    left, counts = np.unique(sequence[keep], return_counts=True)
    return Sequences(sequences.values[keep], counts, sequences.recording[left])


def _size(training: Training) -> int:
    return sum(map(len, training.data.train))


def _why_not(context: Context) -> Undefined | None:
    if not (context.learner.reads_tokens and context.training):
        return NO_TOKENS
    if context.source.tokenizer.continuous:
        return CONTINUOUS
    return None if context.streams[-1].trainable else NO_TARGET_TRAINING
