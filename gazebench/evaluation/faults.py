"""Which recordings look faulty, and why: by how far each stands from the rest and from plausible gaze."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gazebench.data.recording import Recording

MAD_TO_SIGMA = 1.4826
MIN_TO_COMPARE = 3  # recordings, for there to be a rest
FROZEN_STEP_DEG, FROZEN_MS = 1e-3, 1000.0  # no eye is so still for so long
MAX_SPEED_DEG_S = 1000.0  # nor so fast


class Traits(NamedTuple):
    """What is measured of a recording."""

    duration_s: float
    rate_hz: float
    tracked_share: float  # of its time
    frozen_share: float  # of its tracked time
    spike_share: float  # of its steps
    jitter_deg: float  # the lower quartile of its steps, which are those of fixations
    yaw_deg: float  # the median
    pitch_deg: float
    spread_deg: float  # across the middle 80% of its gaze


class Finding(NamedTuple):
    severity: float  # from 1 on, it is a fault
    reason: str  # the kind of fault, a colon, and what shows it


class Verdict(NamedTuple):
    """`severity` ranks the recordings. `reasons`, the gravest first, is empty unless one looks faulty."""

    traits: Traits
    severity: float
    reasons: tuple[str, ...]


def judge(recordings: Sequence[Recording]) -> list[Verdict]:
    """A verdict on each recording of one dataset, in their order."""
    traits = list(map(measure, recordings))
    rest = _Rest(traits)
    verdicts = []
    for own in traits:
        findings = sorted(_findings(own, rest), reverse=True)
        reasons = tuple(finding.reason for finding in findings if finding.severity >= 1)
        verdicts.append(Verdict(own, float(findings[0].severity), reasons))
    return verdicts


def worst_first(verdicts: Sequence[Verdict]) -> list[int]:
    return sorted(range(len(verdicts)), key=lambda index: -verdicts[index].severity)


def summary(verdicts: Sequence[Verdict]) -> str:
    """Such as "2 noisy, 1 frozen", which names no recording. Empty if none looks faulty."""
    kinds = Counter(verdict.reasons[0].partition(":")[0] for verdict in verdicts if verdict.reasons)
    return ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())


def measure(recording: Recording) -> Traits:
    trace, rate_hz = recording.trace(), 1000 / recording.interval_ms if recording.interval_ms else 0.0
    joined = np.diff(trace.segment) == 0
    if not joined.any():
        return Traits(recording.duration_s, rate_hz, *[0.0] * 7)
    step_deg = np.hypot(np.diff(trace.yaw_deg), np.diff(trace.pitch_deg))
    step_ms = np.diff(trace.time_ms)
    # A stuck tracker may lose samples too, so a rest goes on across gaps.
    moved = step_deg >= FROZEN_STEP_DEG
    rests_ms = np.bincount(np.cumsum(moved), np.where(joined & ~moved, step_ms, 0))
    low, middle, high = np.percentile([trace.yaw_deg, trace.pitch_deg], [10, 50, 90], axis=1)
    covered = len(trace.row) / (1 + recording.duration_s * rate_hz)  # lost rows may be left out of a file
    return Traits(
        duration_s=recording.duration_s,
        rate_hz=rate_hz,
        tracked_share=min(float(recording.valid.mean()), covered),
        frozen_share=float(rests_ms[rests_ms >= FROZEN_MS].sum() / step_ms[joined].sum()),
        spike_share=float(np.mean(step_deg[joined] > MAX_SPEED_DEG_S * step_ms[joined] / 1000)),
        jitter_deg=float(np.percentile(step_deg[joined], 25)),
        yaw_deg=float(middle[0]),
        pitch_deg=float(middle[1]),
        spread_deg=float(np.hypot(*(high - low))),
    )


class _Rest:
    """What is usual in a dataset, by medians, which a few faulty recordings do not move."""

    def __init__(self, traits: list[Traits]) -> None:
        table = np.reshape(traits, (-1, len(Traits._fields)))
        self.rates_hz = np.array([own.rate_hz for own in traits])
        self.exists = len(traits) >= MIN_TO_COMPARE
        middle = np.median(table, axis=0) if traits else np.zeros(len(Traits._fields))
        deviation = np.median(np.abs(table - middle), axis=0) if traits else middle
        self.usual, self.sigma = Traits(*middle.tolist()), Traits(*(MAD_TO_SIGMA * deviation).tolist())

    def beside(self, text: str) -> str:
        return f", against {text} in the rest" if self.exists else ""

    def severity(self, excess: float, least: float, sigma: float) -> float:
        """1 for an excess over the usual that is both large enough to matter and rare."""
        return excess / max(least, 4 * sigma) if self.exists else 0.0


def _findings(own: Traits, rest: _Rest) -> Iterator[Finding]:
    usual, sigma = rest.usual, rest.sigma
    yield Finding(
        max(
            0.25 / max(own.tracked_share, 0.05),
            rest.severity(usual.tracked_share - own.tracked_share, 0.3, sigma.tracked_share),
        ),
        f"mostly lost: gaze is valid only {own.tracked_share:.0%} of the time"
        if own.tracked_share < 0.5
        else f"often lost: gaze is valid {own.tracked_share:.0%} of the time"
        + rest.beside(f"{usual.tracked_share:.0%}"),
    )
    if not own.tracked_share:
        return
    yield Finding(2 / max(own.duration_s, 1), f"very short: it lasts {own.duration_s:.2g} s")
    yield Finding(
        own.frozen_share / 0.15, f"frozen: gaze does not move at all for {own.frozen_share:.0%} of the time"
    )
    yield Finding(
        own.spike_share / 0.06, f"spikes: {own.spike_share:.0%} of its steps are faster than an eye can move"
    )
    # At a low rate even fixations drift a long way between samples.
    plausible_jitter_deg = max(1.2, 30 / own.rate_hz)
    yield Finding(
        max(
            own.jitter_deg / plausible_jitter_deg,
            rest.severity(own.jitter_deg - usual.jitter_deg, 0.6, sigma.jitter_deg),
        ),
        f"noisy: even in fixations, gaze jumps {own.jitter_deg:.1f}° from sample to sample"
        + rest.beside(f"{usual.jitter_deg:.1f}°"),
    )
    yield from _rate(own, rest)
    if own.frozen_share < 0.5:  # or else where it got stuck would be blamed too
        yield from _position(own, rest)
        yield from _spread(own, rest)


def _rate(own: Traits, rest: _Rest) -> Iterator[Finding]:
    """A rate that many recordings share is another tracker's, not a fault."""
    alike = np.abs(rest.rates_hz / own.rate_hz - 1) < 0.15
    if rest.exists and rest.usual.rate_hz and alike.sum() <= max(1, 0.2 * len(alike)):
        ratio = own.rate_hz / rest.usual.rate_hz
        yield Finding(
            abs(np.log(ratio)) / np.log(1.5),
            f"odd clock: {own.rate_hz:.3g} Hz{rest.beside(f'{rest.usual.rate_hz:.3g} Hz')}, so its time may "
            f"be {'stretched' if ratio < 1 else 'squeezed'}",
        )


def _position(own: Traits, rest: _Rest) -> Iterator[Finding]:
    usual, sigma = rest.usual, rest.sigma
    right_deg, up_deg = own.yaw_deg - usual.yaw_deg, own.pitch_deg - usual.pitch_deg
    # People look somewhat down, so a flipped pitch shows. A flipped yaw looks like any other gaze.
    flipped = 0.0
    if abs(usual.pitch_deg) > 5 and own.pitch_deg * usual.pitch_deg < 0 and abs(right_deg) < 15:
        flipped = rest.severity(abs(up_deg), 10, 0.75 * sigma.pitch_deg)
    if flipped >= 1:
        yield Finding(
            flipped,
            f"pitch flipped or offset: it looks {_direction(0, own.pitch_deg)}"
            + rest.beside(_direction(0, usual.pitch_deg)),
        )
        return
    apart = max(
        flipped,
        rest.severity(abs(right_deg), 20, min(sigma.yaw_deg, 7.5)),
        rest.severity(abs(up_deg), 20, min(sigma.pitch_deg, 7.5)),
    )
    implausible = max(abs(own.yaw_deg) / 35, own.pitch_deg / 30, -own.pitch_deg / 50)
    if apart >= implausible:
        yield Finding(apart, f"offset: gaze is shifted {_direction(right_deg, up_deg)} from the rest")
    else:
        yield Finding(implausible, f"offset: gaze is centred {_direction(own.yaw_deg, own.pitch_deg)}")


def _spread(own: Traits, rest: _Rest) -> Iterator[Finding]:
    covers = f"gaze covers {own.spread_deg:.3g}°" + rest.beside(f"{rest.usual.spread_deg:.3g}°")
    ratio = own.spread_deg / rest.usual.spread_deg if rest.exists and rest.usual.spread_deg else 1.0
    yield Finding(-np.log(max(ratio, 0.01)) / np.log(5), f"hardly moves: {covers}")
    yield Finding(
        max(np.log(max(ratio, 1)) / np.log(4), own.spread_deg / 120),
        f"too wide: {covers}, so it may hold the head's turns or have another scale",
    )


def _direction(right_deg: float, up_deg: float) -> str:
    """In words, leaving out a part that is small beside the other."""
    parts = (right_deg, "right" if right_deg > 0 else "left"), (up_deg, "up" if up_deg > 0 else "down")
    largest = max(abs(right_deg), abs(up_deg))
    return " and ".join(f"{abs(size):.0f}° {way}" for size, way in parts if abs(size) >= largest / 3)
