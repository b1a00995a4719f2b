"""How much the order of tokens matters, by shuffling them in the test data and in training."""

from gazebench.evaluation.base import Evaluation, Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Formula, Metric
from gazebench.evaluation.training import Training
from gazebench.evaluation.transfer import has_one_token, scored_bits
from gazebench.evaluation.undefined import CONTINUOUS, NO_TOKENS, ONE_TOKEN, Undefined
from gazebench.models.learner import TokenScorer


def _control(short: str, shuffled: str, change: str, title: str) -> tuple[Metric, Metric, Metric]:
    """Its loss, its perplexity, and the relative rise of that over the plain model's."""
    meaning = f"On the source, with the {shuffled} tokens shuffled within each sequence."
    bits = Metric(f"order/{short}_bits", f"{short.upper()} loss", meaning, unit="bits/token", role="source")
    bits = bits._replace(kind="detail", per_token=True)
    perplexity = bits._replace(
        name=f"order/{short}_ppl",
        title=f"{short.upper()} perplexity",
        unit="",
        digits=2,
        formula=Formula("exp2", (bits.name,)),
    )
    rise = Metric(
        f"order/{change}",
        title,
        f"The relative rise in perplexity when the {shuffled} tokens are shuffled.",
        formula=Formula("relative_change", (perplexity.name, "ind/ppl")),
        role="source",
    )
    return bits, perplexity, rise


SHUFFLED_TEST = _control("rs", "test", "sensitivity", "Order sensitivity")
SHUFFLED_TRAINING = _control("sr", "training", "learning_gap", "Learning gap")


class Order(Evaluation):
    metrics = SHUFFLED_TEST + SHUFFLED_TRAINING
    method = "Order controls shuffled the test tokens, or the training tokens, within each sequence."

    def trainings(self, context: Context) -> dict[str, Training]:
        if _why_not(context) or not (training := context.training):
            return {}
        train, validation = (
            [sequences.shuffled(context.seed) for sequences in side]
            for side in (training.data.train, training.data.validation)
        )
        return {"shuffled": training.with_data("shuffled", train=train, validation=validation)}

    def run(self, context: Context) -> Outcomes:
        source, model = context.source, context.models["source"]
        if why := _why_not(context) or (ONE_TOKEN if has_one_token(source) else None):
            yield from source.undefined(self.metrics, why)
            return
        assert isinstance(model, TokenScorer)
        test = source.sequences(source.scored)
        recording = test.token_recording()
        yield from source.sums(SHUFFLED_TEST[0], recording, model.bits(test.shuffled(context.seed)))
        yield from source.sums(SHUFFLED_TRAINING[0], recording, scored_bits(context, source, "shuffled"))


def _why_not(context: Context) -> Undefined | None:
    if not (context.learner.reads_tokens and context.training):
        return NO_TOKENS
    return CONTINUOUS if context.source.tokenizer.continuous else None
