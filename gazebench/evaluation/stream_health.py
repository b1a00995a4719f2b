"""What recordings, events and tokens look like before any model sees them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gazebench.evaluation import faults
from gazebench.evaluation.base import Evaluation, Flag, Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.stream import Stream
from gazebench.evaluation.undefined import CONTINUOUS, NO_TOKENS, Undefined, Value
from gazebench.tokenizers import Sequences, Status, Tokenizer, Tokens
from gazebench.tokenizers.features import Stride

COLLAPSED_PERPLEXITY = 1.25
MIXED_RATE_RATIO = 1.25
RATE_RATIO = 1.9  # so that a nominal doubling counts
NOISY_THRESHOLD_DEG_S = 400
NO_SEQUENCE = Undefined("no sequence passes the length filter")
NO_DURATION = Undefined("the recordings have no duration")


def _metric(name: str, title: str, meaning: str, digits: int = 3, **more: Any) -> Metric:
    return Metric(f"{{role}}/{name}", title, meaning, "Health", digits=digits, **more)


OF_RECORDINGS = (
    _metric("recordings", "Recordings", "Recordings that were read and kept.", 0),
    _metric("samples", "Samples", "Samples, lost ones included.", 0, kind="detail"),
    _metric("valid_samples", "Valid samples", "Samples with a usable gaze direction.", 0, kind="detail"),
    _metric("minutes", "Minutes", "The length of all recordings together.", 1),
    _metric("rate_hz", "Rate", "The tracker's sampling rate, if the recordings share one.", 1, unit="Hz"),
    _metric("lowest_rate_hz", "Lowest rate", "Of the slowest recording.", 1, unit="Hz", kind="detail"),
    _metric("highest_rate_hz", "Highest rate", "Of the fastest recording.", 1, unit="Hz", kind="detail"),
)
OF_TOKENS = (
    _metric("events", "Events", "Fixations, saccades or ticks, by the event interface.", 0),
    _metric("events_per_s", "Events per second", "Events over the recordings' length.", 2, kind="detail"),
    _metric("sequences", "Sequences", "Stretches within which a model has context.", 0, kind="detail"),
    _metric("dropped_sequences", "Dropped sequences", "Those under min_events.", 0, kind="detail"),
    _metric("median_length", "Median length", "Tokens in a sequence.", 1, kind="detail"),
    _metric("tokens", "Tokens", "Tokens in the sequences that were kept.", 0),
    _metric("tokens_per_s", "Tokens per second", "What a model must read.", 2, kind="cost", better="lower"),
    _metric("zero_share", "Zero-token share", "Events that got the token for no motion or no target."),
    _metric("no_motion_share", "No motion", "Events that moved less than zero_deg.", kind="detail"),
    _metric("no_target_share", "No target", "Events whose feature would cross a gap.", kind="detail"),
    _metric("out_of_range_share", "Out of range", "Events beyond the quantizer's bins.", kind="detail"),
    _metric("entropy", "Entropy", "Of a token with no context.", 2, unit="bits", per_token=True),
    _metric("top10_share", "Top-10 share", "Tokens that are one of the ten commonest."),
    _metric("vocabulary_use", "Vocabulary use", "The share of ids that occur.", kind="detail"),
)


class StreamHealth(Evaluation):
    """Counts over all splits. Every job has them."""

    metrics = OF_RECORDINGS + OF_TOKENS
    uses_model = False

    def run(self, context: Context) -> Outcomes:
        for stream in context.streams:
            yield from _fault_flags(stream)
            values = recording_counts(stream)
            if context.learner.reads_tokens:
                values |= token_shares(stream.tokenizer, stream.all_tokens)
                values |= vocabulary_health(token_counts(stream))
                yield from _token_flags(stream, values, context.min_events)
            for metric in self.metrics:
                yield stream.score(metric, values.get(metric.name.partition("/")[2], NO_TOKENS))
        rates_hz = [1000 / ms for stream in context.streams if (ms := _interval_ms(stream))]
        if len(rates_hz) > 1 and max(rates_hz) / min(rates_hz) >= RATE_RATIO:
            yield Flag(
                "rates_differ",
                f"The source is sampled at {rates_hz[0]:.0f} Hz and the target at {rates_hz[1]:.0f} Hz, so "
                "the gap mixes rate with behaviour. Set resample_hz on the faster one to tell them apart.",
            )


def recording_counts(stream: Stream) -> dict[str, Value]:
    recordings = stream.all_recordings
    rates_hz = [1000 / recording.interval_ms for recording in recordings if recording.interval_ms]
    rates: dict[str, Value] = dict.fromkeys(["rate_hz", "lowest_rate_hz", "highest_rate_hz"], NO_DURATION)
    if rates_hz:
        lowest, highest = min(rates_hz), max(rates_hz)
        rates = {"rate_hz": float(np.median(rates_hz)), "lowest_rate_hz": lowest, "highest_rate_hz": highest}
        if highest > MIXED_RATE_RATIO * lowest:
            rates["rate_hz"] = Undefined(f"the recordings have rates from {lowest:.0f} to {highest:.0f} Hz")
    return rates | {
        "recordings": len(recordings),
        "samples": sum(len(recording.valid) for recording in recordings),
        "valid_samples": sum(int(recording.valid.sum()) for recording in recordings),
        "minutes": sum(recording.duration_s for recording in recordings) / 60,
    }


def token_shares(tokenizer: Tokenizer, recordings: Sequence[Tokens]) -> dict[str, Value]:
    """From the tokens that passed the length filter.

    Shares are of their events, in the last channel, so they count events that emit no token too.
    """
    seconds = sum(tokens.events.recording.duration_s for tokens in recordings)
    events = sum(len(tokens.events) for tokens in recordings)
    lengths = np.concatenate([Sequences.of([tokens]).lengths for tokens in recordings])
    found = sum(np.count_nonzero(np.bincount(tokens.events.sequence)) for tokens in recordings)
    kept = (tokens.status[np.isin(tokens.events.sequence, tokens.sequence)] for tokens in recordings)
    status = np.sum([np.bincount(own, minlength=len(Status)) for own in kept], axis=0)
    count = int(lengths.sum())
    shares = {
        "zero_share": status[Status.NO_MOTION :].sum() if tokenizer.channels[-1].has_zero else 0,
        "no_motion_share": status[Status.NO_MOTION],
        "no_target_share": status[Status.NO_TARGET],
        "out_of_range_share": status[Status.OUT_OF_RANGE],
    }
    return {
        "events": events,
        "events_per_s": events / seconds if seconds else NO_DURATION,
        "sequences": len(lengths),
        "dropped_sequences": int(found) - len(lengths),
        "median_length": float(np.median(lengths)) if count else NO_SEQUENCE,
        "tokens": count,
        "tokens_per_s": count / seconds if seconds else NO_DURATION,
    } | {name: float(part / status.sum()) if count else NO_SEQUENCE for name, part in shares.items()}


def token_counts(stream: Stream) -> np.ndarray:
    """How often each id occurs."""
    counts = np.zeros(stream.tokenizer.vocab_size, int)
    for tokens in stream.all_tokens if len(counts) else []:
        counts += np.bincount(tokens.ids, minlength=len(counts))
    return counts


def vocabulary_health(counts: np.ndarray) -> dict[str, Value]:
    if not counts.any():
        why = NO_SEQUENCE if len(counts) else CONTINUOUS
        return dict.fromkeys(["entropy", "top10_share", "vocabulary_use"], why)
    shares = np.sort(counts[counts > 0]) / counts.sum()
    return {
        "entropy": float(np.sum(shares * np.log2(1 / shares))),
        "top10_share": float(shares[-10:].sum()),
        "vocabulary_use": len(shares) / len(counts),
    }


def collapsed(stream: Stream, bits: Value) -> Iterator[Flag]:
    """A flag if so few bits for each token say that the stream is nearly constant."""
    if not isinstance(bits, Undefined) and bits < math.log2(COLLAPSED_PERPLEXITY):
        text = f"The {stream.name} stream has collapsed (perplexity {2**bits:.2f}): low loss says little."
        yield Flag(f"{stream.role}_collapsed", text, no_verdict=True)


def _interval_ms(stream: Stream) -> float:
    return float(np.median([recording.interval_ms for recording in stream.all_recordings]))


def _fault_flags(stream: Stream) -> Iterator[Flag]:
    if count := sum(bool(verdict.reasons) for verdict in stream.verdicts):
        yield Flag(
            f"{stream.role}_faulty",
            f"{count} of {len(stream.verdicts)} recordings of {stream.name} look faulty "
            f"({faults.summary(stream.verdicts)}), and are used like the rest. The page of eval=health shows "
            "each, and the dataset's exclude setting leaves one out.",
        )


def _token_flags(stream: Stream, values: dict[str, Value], min_events: int) -> Iterator[Flag]:
    name, role, interval_ms = stream.name, stream.role, _interval_ms(stream)
    yield from collapsed(stream, values["entropy"])
    for feature in (channel.feature for channel in stream.tokenizer.channels):
        if isinstance(feature, Stride) and feature.delta_stride_ms < interval_ms:
            yield Flag(
                f"{role}_short_stride",
                f"The {feature.delta_stride_ms:g} ms stride is shorter than {name}'s {interval_ms:.0f} ms "
                "between samples, so its motion is interpolated, not observed.",
            )
    thresholds = [tokens.events.threshold_deg_s or 0 for tokens in stream.all_tokens]
    if noisy := sum(threshold > NOISY_THRESHOLD_DEG_S for threshold in thresholds):
        yield Flag(
            f"{role}_noisy",
            f"{noisy} recording(s) of {name} have an I-VT threshold over {NOISY_THRESHOLD_DEG_S} deg/s, "
            "which hides most saccades. They may be mostly noise: see recordings.csv.",
        )
    if values["tokens"] == 0:
        yield Flag(f"{role}_no_tokens", f"No sequence of {name} has {min_events} events. Lower min_events.")
    elif dropped := values["dropped_sequences"]:
        yield Flag(f"{role}_dropped", f"{dropped:,} short sequences of {name} were dropped (min_events).")
