"""What every tokenizer must satisfy, as a check that users can run on their own."""

import json
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gazebench.data.recording import Recording, make_recording
from gazebench.errors import ConfigError, GazebenchError
from gazebench.tokenizers.tokenizer import Tokenizer
from gazebench.tokenizers.tokens import Tokens

RATES_HZ = (10, 30, 60, 200)
CUTS = 12


class ContractError(GazebenchError, AssertionError):
    """A tokenizer breaks the contract."""


def check_tokenizer(tokenizer: Tokenizer, seeds: Iterable[int] = range(8)) -> None:
    """Raise `ContractError`, naming the rule and the seed, unless all rules hold on generated recordings."""
    training = [_recording(np.random.default_rng(seed), 30, 4000) for seed in range(2)]
    fitted = tokenizer.fit(training)
    saved = json.dumps(fitted.to_json())
    if saved != json.dumps(tokenizer.fit(training).to_json()):
        raise ContractError(f"{tokenizer.name}: fitting twice with one seed must give one tokenizer")
    reopened = Tokenizer.from_json(json.loads(saved))
    for seed in seeds:
        rng = np.random.default_rng([seed, 1])
        recording = _recording(rng, RATES_HZ[seed % len(RATES_HZ)], 500)
        tokens = fitted.encode(recording).causal()
        rules = {
            "ids must lie in the vocabulary, and continuous values be finite": _in_range(fitted, tokens),
            "known_at must never decrease, nor come before the event ends": _in_order(tokens),
            "cutting a recording must leave the tokens known by then unchanged": _survives_cuts(
                fitted, tokens, rng
            ),
            "moving one segment must change no token of another": _stays_in_segments(fitted, tokens, rng),
            "a feature that ignores_offset must do so": _ignores_offset(fitted, tokens),
            "a saved tokenizer must give the same tokens": _same(
                reopened.encode(recording).causal().values, tokens.values
            ),
            "live() must give the same tokens; check memory_ms and reads_samples": _same_live(
                fitted, tokens, rng
            ),
            "encoding must not change what was fitted": json.dumps(fitted.to_json()) == saved,
        }
        for rule, holds in rules.items():
            if not holds:
                raise ContractError(f"{tokenizer.name}: {rule} (seed {seed})")


def _recording(rng: np.random.Generator, rate_hz: float, samples: int) -> Recording:
    """Drift and jumps on an uneven clock, with lost samples and gaps."""
    time_ms = np.cumsum(rng.uniform(0.9, 1.1, samples) * 1000 / rate_hz)
    fixation = np.cumsum(rng.random(samples) < min(0.3, 5 / rate_hz))
    targets_deg = rng.normal(0, 12, (fixation[-1] + 1, 2)).clip(-45, 45)
    position = targets_deg[fixation] + np.cumsum(rng.normal(0, 0.04, (samples, 2)), axis=0)
    valid = rng.random(samples) > 0.02
    for start in rng.choice(time_ms, 3):
        valid &= (time_ms < start) | (time_ms > start + max(100, 3000 / rate_hz))
    label = np.diff(fixation, prepend=0)
    return make_recording(time_ms, position[:, 0], position[:, 1], valid, label=label)


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=1e-4)


def _in_range(tokenizer: Tokenizer, tokens: Tokens) -> bool:
    if tokenizer.continuous:
        return bool(np.isfinite(tokens.values).all())
    in_range = ((tokens.ids >= 0) & (tokens.ids < tokenizer.vocab_size)).all()
    return bool(in_range) and tokenizer.decode(np.arange(tokenizer.pad_id + 1)).shape == (
        tokenizer.pad_id + 1,
        2,
    )


def _in_order(tokens: Tokens) -> bool:
    end_ms = tokens.events.end_ms[tokens.event_index]
    return bool((np.diff(tokens.known_at_ms) >= 0).all() and (tokens.known_at_ms >= end_ms).all())


def _survives_cuts(tokenizer: Tokenizer, tokens: Tokens, rng: np.random.Generator) -> bool:
    recording = tokens.events.recording
    times_ms = [*rng.permutation(tokens.known_at_ms)[:CUTS], *rng.choice(recording.time_ms, CUTS // 3)]
    for time_ms in times_ms:
        cut = tokenizer.encode(recording.until(time_ms)).causal()
        known, known_in_cut = (np.sum(found.known_at_ms <= time_ms) for found in (tokens, cut))
        if not (
            _same(cut.values[:known_in_cut], tokens.values[:known])
            and _same(cut.known_at_ms[:known_in_cut], tokens.known_at_ms[:known])
        ):
            return False
    return True


def _stays_in_segments(tokenizer: Tokenizer, tokens: Tokens, rng: np.random.Generator) -> bool:
    recording = tokens.events.recording
    trace = recording.trace()
    moved = rng.choice(trace.segment)
    yaw_deg = recording.yaw_deg.copy()
    yaw_deg[trace.row[trace.segment == moved]] += 7
    other = tokenizer.encode(replace(recording, yaw_deg=yaw_deg)).causal()
    return _same(
        *(found.values[found.events.segment[found.event_index] != moved] for found in (tokens, other))
    )


def _ignores_offset(tokenizer: Tokenizer, tokens: Tokens) -> bool:
    # The events move, not the samples: a great-circle speed depends on pitch, so detection may differ.
    events, recording = tokens.events, tokens.events.recording
    recording = replace(recording, yaw_deg=recording.yaw_deg + 11, pitch_deg=recording.pitch_deg - 5)
    other = tokenizer.encode(
        replace(events, recording=recording, yaw_deg=events.yaw_deg + 11, pitch_deg=events.pitch_deg - 5)
    )
    return all(
        _same(tokens.values[tokens.channel == index], other.values[other.channel == index])
        for index, channel in enumerate(tokenizer.channels)
        if channel.feature.ignores_offset
    )


def _same_live(tokenizer: Tokenizer, tokens: Tokens, rng: np.random.Generator) -> bool:
    recording = tokens.events.recording
    try:
        live = tokenizer.live(recording.interval_ms)
    except ConfigError:  # a tokenizer may refuse to run live
        return True
    samples = np.stack([recording.time_ms, recording.yaw_deg, recording.pitch_deg])
    chunks = np.split(samples, np.sort(rng.choice(len(recording.time_ms), CUTS)), axis=1)
    return _same(np.concatenate([*(live.push(*chunk) for chunk in chunks), live.finish()]), tokens.values)
