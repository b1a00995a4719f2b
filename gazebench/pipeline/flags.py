"""Conditions under which a job's numbers mislead."""

import math
from collections.abc import Iterator

from gazebench.events import Tick
from gazebench.pipeline.findings import Findings
from gazebench.pipeline.job import Job
from gazebench.pipeline.streams import Stream
from gazebench.tokenizers.features import Stride

COLLAPSED_PERPLEXITY = 1.25
RATE_RATIO = 1.9  # so that a nominal doubling counts
NOISY_THRESHOLD_DEG_S = 400
STILL_LEARNING_BITS = 0.005
LOOKAHEAD_RATIO, LOOKAHEAD_BITS = 1.25, 0.1


def raise_flags(findings: Findings, job: Job, streams: list[Stream]) -> None:
    known = {name: value for name, value in findings.metrics.items() if value is not None}
    for stream in streams:
        findings.flags |= {f"{stream.role}_{name}": text for name, text in _of_stream(known, job, stream)}
    if len(streams) > 1:
        findings.flags |= _of_transfer(known, streams[1].corpus.name)
        source, target = (set(stream.split.group) for stream in streams)
        if job.eval.transfer and source != target and (shared := source & target):
            findings.flags["shared_ids"] = (
                f"{len(shared)} id(s) are in both datasets. They are taken as the same people and kept on "
                "one side, so folds may not test everyone. If they are different people, rename them."
            )
    for name, curve in findings.curves.items():
        before, last = (point["validation_bits"] for point in curve[-2:])
        if curve[-1]["step"] == job.trainer.max_steps and last < before - STILL_LEARNING_BITS:
            findings.flags[f"{name}_undertrained"] = (
                f"The {name} model was still improving at its last step. Raise trainer.max_steps."
            )


def _of_stream(known: dict[str, float], job: Job, stream: Stream) -> Iterator[tuple[str, str]]:
    name, role, domain = stream.corpus.name, stream.role, stream.domain
    own_bits = "ind/bits" if role == "source" else "regret/reference_bits"
    perplexity = 2 ** min(known.get(own_bits, math.inf), known.get(f"{role}/entropy", math.inf))
    if perplexity < COLLAPSED_PERPLEXITY:
        yield (
            "collapsed",
            f"The {name} stream has collapsed (perplexity {perplexity:.2f}): low loss says little.",
        )
    if f"{domain}/bits" in known and known[f"{domain}/bits"] > (
        uniform := math.log2(job.tokenizer.vocab_size)
    ):
        yield "worse_than_uniform", f"On {name} the model is worse than a uniform guess ({uniform:.2f} bits)."
    interval_ms = 1000 / known.get(f"{role}/rate_hz", math.inf)
    for channel in job.tokenizer.channels:
        if (
            isinstance(channel.feature, Stride)
            and (stride_ms := channel.feature.delta_stride_ms) < interval_ms
        ):
            yield (
                "short_stride",
                f"The {stride_ms:g} ms stride is shorter than {name}'s {interval_ms:.0f} ms between samples, "
                "so its motion is interpolated, not observed.",
            )
    noisy = sum((tokens.events.threshold_deg_s or 0) > NOISY_THRESHOLD_DEG_S for tokens in stream.all_tokens)
    if noisy:
        yield (
            "noisy",
            f"{noisy} recording(s) of {name} have an I-VT threshold over {NOISY_THRESHOLD_DEG_S} deg/s, "
            "which hides most saccades. They may be mostly noise: see recordings.csv.",
        )
    if known.get(f"{role}/tokens") == 0:
        yield "no_tokens", f"No sequence of {name} has {job.min_events} events. Lower min_events."
    if job.eval.transfer and stream.trainable and stream.split.unit == "recording":
        yield "split_by_recording", f"{name} is split by recording, so a person may be in training and test."
    if job.eval.probes and isinstance(job.interfaces[role == "target"], Tick):
        yield (
            "probe_labels",
            f"Probe labels on {name} follow ticks, so they do not compare with those of I-VT events.",
        )
    gain, raw = known.get(f"forecast/{domain}_gain", 0), known.get(f"forecast/{domain}_raw_gain", 0)
    if gain > max(LOOKAHEAD_RATIO * raw, raw + LOOKAHEAD_BITS):
        yield (
            "looks_ahead",
            f"Forecast gain on {name} is well above the raw samples'. Check the tokens' known_at.",
        )


def _of_transfer(known: dict[str, float], target: str) -> Iterator[tuple[str, str]]:
    rates = [known.get(f"{role}/rate_hz", 0) for role in ("source", "target")]
    if min(rates) and max(rates) / min(rates) >= RATE_RATIO:
        yield (
            "rates_differ",
            f"The source is sampled at {rates[0]:.0f} Hz and the target at {rates[1]:.0f} Hz, so the gap "
            "mixes rate with behaviour. Set resample_hz on the faster one to tell them apart.",
        )
    if "regret/raw" not in known:
        return
    if known["regret/raw"] < 0:
        yield "negative_regret", f"Regret is negative: the model trained on {target} is a weak reference."
    for baseline, title in (("unigram", "unigram"), ("markov", "Markov")):
        if known["regret/reference_bits"] > known[f"regret/{baseline}_bits"] + 1e-9:
            yield (
                f"reference_below_{baseline}",
                f"The model trained on {target} is worse than a {title} baseline.",
            )
