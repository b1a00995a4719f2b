"""Losses in and out of domain, regret, and the order controls."""

import math
from typing import TYPE_CHECKING

import numpy as np

from gazebench.data.splits import TRAIN
from gazebench.evaluation.distortion import distortion
from gazebench.evaluation.motifs import motif_overlap
from gazebench.evaluation.transfer import normalised_regret, regression, relative_change
from gazebench.evaluation.undefined import Measures, Undefined, Value
from gazebench.models.ngram import NgramModel, kneser_ney_bits
from gazebench.pipeline.findings import Findings
from gazebench.pipeline.streams import Stream
from gazebench.tokenizers import Tokenizer

if TYPE_CHECKING:
    from gazebench.models.neural import NeuralModel

    Model = NgramModel | NeuralModel

CONTINUOUS = Undefined("the values are continuous, not tokens")
NO_TARGET_TRAINING = Undefined("target.split=all leaves nothing to train on")
ONE_TOKEN = Undefined("a stream has a single token")
REGRET = ("reference_bits", "unigram_bits", "markov_bits", "raw", "norm_unigram", "norm_markov")
MOTIFS = ("support_overlap", "jaccard_2", "jaccard_3", "unseen_1", "unseen_2", "unseen_3")
PREDICTABILITY_ORDERS = [1, 2, 3, 4, 5]


def score_domains(findings: Findings, tokenizer: Tokenizer, model: "Model", streams: list[Stream]) -> None:
    for stream in streams:
        test = stream.sequences(stream.scored)
        bits = findings.add_losses(stream.domain, stream, test.token_recording(), model.bits(test))
        measures: Measures = {"tokens": len(test)}
        if isinstance(model, NgramModel) or not tokenizer.continuous:
            seconds = sum(one.events.recording.duration_s for one in stream.tokens(stream.scored) if len(one))
            rate: Value = (
                bits * len(test) / seconds if seconds else Undefined("the recordings have no duration")
            )
            measures |= {"bits": bits, "ppl": 2**bits, "bits_per_s": rate}
        else:
            measures |= dict.fromkeys(["bits", "ppl", "bits_per_s"], CONTINUOUS)
            measures |= {"nll": bits * math.log(2)} | regression(test.values, model.errors(test))
        findings.add(f"{stream.domain}/", measures)
        findings.add(f"distortion/{stream.domain}_", distortion(tokenizer, stream.tokens(stream.scored)))
    if len(streams) > 1:
        ood, ind = (
            findings.metrics[f"{d}/{'mse' if tokenizer.continuous else 'ppl'}"] for d in ("ood", "ind")
        )
        assert ood is not None and ind is not None
        findings.add(
            "ood/", {"degradation": ONE_TOKEN if _one_token(*streams) else relative_change(ood, ind)}
        )


def score_regret(findings: Findings, vocab_size: int, reference: "Model | None", target: Stream) -> None:
    source_bits = findings.metrics["ood/bits"]
    if reference is None or source_bits is None:
        findings.add("regret/", dict.fromkeys(REGRET, NO_TARGET_TRAINING if vocab_size else CONTINUOUS))
        return
    test = target.sequences(target.scored)
    recording = test.token_recording()
    reference_bits = findings.add_losses("reference", target, recording, reference.bits(test))
    measures: Measures = {"reference_bits": reference_bits, "raw": source_bits - reference_bits}
    baselines = kneser_ney_bits(target.sequences(TRAIN), test, vocab_size, [1, 2])
    for name, order in (("unigram", 1), ("markov", 2)):
        bits = measures[f"{name}_bits"] = findings.add_losses(name, target, recording, baselines[order])
        normalised = normalised_regret(source_bits, reference_bits, bits)
        measures[f"norm_{name}"] = ONE_TOKEN if _one_token(target) else normalised
    findings.add("regret/", measures)


def score_motifs(findings: Findings, vocab_size: int, source: Stream, target: Stream) -> None:
    if not vocab_size:
        findings.add("motif/", dict.fromkeys(MOTIFS, CONTINUOUS))
        return
    test = target.sequences(target.scored)
    train = target.sequences(TRAIN) if target.trainable else test
    findings.add("motif/", motif_overlap(source.sequences(TRAIN), train, test, vocab_size))


def score_order(
    findings: Findings, model: "Model", shuffled: "Model | None", source: Stream, seed: int
) -> None:
    rr = findings.metrics["ind/ppl"]
    if shuffled is None or rr is None or _one_token(source):
        reason = CONTINUOUS if shuffled is None else ONE_TOKEN
        findings.add("order/", dict.fromkeys(["rs_ppl", "sr_ppl", "sensitivity", "learning_gap"], reason))
        return
    test = source.sequences(source.scored)
    rs, sr = 2 ** float(model.bits(test.shuffled(seed)).mean()), 2 ** float(shuffled.bits(test).mean())
    measures: Measures = {"sensitivity": relative_change(rs, rr), "learning_gap": relative_change(sr, rr)}
    findings.add("order/", {"rs_ppl": rs, "sr_ppl": sr, **measures})


def score_predictability(findings: Findings, vocab_size: int, stream: Stream) -> None:
    measures: Measures
    if vocab_size and stream.trainable:
        by_order = kneser_ney_bits(
            stream.sequences(TRAIN), stream.sequences(stream.scored), vocab_size, PREDICTABILITY_ORDERS
        )
        measures = {str(order): float(bits.mean()) for order, bits in by_order.items()}
    else:
        measures = dict.fromkeys(
            map(str, PREDICTABILITY_ORDERS), NO_TARGET_TRAINING if vocab_size else CONTINUOUS
        )
    findings.add(f"{stream.role}/kn_bits_", measures)


def _one_token(*streams: Stream) -> bool:
    return any(np.ptp(stream.sequences(stream.scored).values, axis=0).max() == 0 for stream in streams)
