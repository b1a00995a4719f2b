"""How far back a stream's own tokens help to predict the next, without any network."""

from gazebench.data.splits import TRAIN
from gazebench.evaluation.base import Evaluation, Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Metric, Point
from gazebench.evaluation.stream import NO_TARGET_TRAINING
from gazebench.evaluation.undefined import CONTINUOUS, NO_TOKENS
from gazebench.models.ngram import kneser_ney_bits

BY_ORDER = {
    order: Metric(
        f"{{role}}/kn_bits_{order}",
        f"Order {order}",
        "The loss of an interpolated Kneser-Ney model of that order, trained on the dataset that it scores.",
        "Kneser-Ney",
        unit="bits/token",
        better="lower",
        kind="detail",
        per_token=True,
        point=Point("Kneser-Ney", "Order", order),
    )
    for order in range(1, 6)
}


class Predictability(Evaluation):
    metrics = tuple(BY_ORDER.values())
    predictability: bool = False

    def run(self, context: Context) -> Outcomes:
        for stream in context.streams if self.predictability else []:
            if not context.learner.reads_tokens:
                yield from stream.undefined(self.metrics, NO_TOKENS)
            elif stream.tokenizer.continuous:
                yield from stream.undefined(self.metrics, CONTINUOUS)
            elif not stream.trainable:
                yield from stream.undefined(self.metrics, NO_TARGET_TRAINING)
            else:
                train, test = stream.sequences(TRAIN), stream.sequences(stream.scored)
                for order, bits in kneser_ney_bits(
                    train, test, stream.tokenizer.vocab_size, [*BY_ORDER]
                ).items():
                    yield from stream.sums(BY_ORDER[order], test.token_recording(), bits)
