"""The tables and descriptions that go into a result folder."""

import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
import polars as pl

from gazebench.data.recording import EVENT_NAMES
from gazebench.data.splits import SIDES
from gazebench.evaluation import health
from gazebench.pipeline.job import JOB_CODE, Job, fingerprint
from gazebench.pipeline.streams import Stream
from gazebench.store.keys import PACKAGE, code_digest, library_versions
from gazebench.tokenizers import Tokenizer, Tokens


def dataset_summary(stream: Stream) -> dict[str, Any]:
    sides = {
        side: {
            "groups": len({stream.split.group[index] for index in stream.split.indices(side)}),
            "recordings": len(stream.tokens(side)),
            "tokens": sum(map(len, stream.tokens(side))),
        }
        for side in SIDES
    }
    corpus = stream.corpus
    return {
        "unit": stream.split.unit,
        "sides": sides,
        "notes": list(corpus.notes),
        "left_out": corpus.left_out,
    }


def recordings_table(streams: list[Stream]) -> pl.DataFrame:
    """Each recording's side of the split, and its health."""
    rows = [
        {
            "role": stream.role,
            "dataset": stream.corpus.name,
            "recording": tokens.events.recording.id,
            "participant": tokens.events.recording.participant,
            "group": group,
            "split": side,
            **health.recording_health(tokens.events),
            "tokens": len(tokens),
        }
        for stream in streams
        for tokens, group, side in zip(stream.all_tokens, stream.split.group, stream.split.side, strict=True)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def per_person_table(losses: pl.DataFrame) -> pl.DataFrame:
    """The mean of each measure for each group of the split, in bits."""
    return losses.group_by("measure", "group", maintain_order=True).agg(
        bits=pl.sum("total") / pl.sum("count"), count=pl.sum("count"), recordings=pl.len()
    )


def token_counts(stream: Stream, vocab_size: int) -> np.ndarray:
    counts = np.zeros(vocab_size, int)
    for tokens in stream.all_tokens if vocab_size else []:
        counts += np.bincount(tokens.ids, minlength=vocab_size)
    return counts


def distributions(tokenizer: Tokenizer, streams: list[Stream]) -> dict[str, Any]:
    return {"amplitude_edges_deg": health.AMPLITUDE_EDGES_DEG.round(4).tolist()} | {
        stream.role: {
            "token_counts": token_counts(stream, tokenizer.vocab_size).tolist(),
            "amplitude_counts": health.amplitude_counts([one.events for one in stream.all_tokens]).tolist(),
        }
        for stream in streams
    }


def trace_excerpts(streams: list[Stream]) -> dict[str, Any]:
    longest = {stream.role: max((one.events for one in stream.all_tokens), key=len) for stream in streams}
    return {
        role: {"recording": one.recording.id} | health.trace_excerpt(one) for role, one in longest.items()
    }


def tokens_table(stream: Stream) -> pl.DataFrame:
    return pl.concat(map(_token_rows, stream.all_tokens, stream.split.side))


def _token_rows(tokens: Tokens, side: str) -> pl.DataFrame:
    events, index = tokens.events, tokens.event_index
    recording = events.recording
    sample = np.searchsorted(recording.time_ms, events.start_ms[index])

    def constant(value: str | int | None, dtype: type[pl.DataType]) -> pl.Series:
        return pl.repeat(value, len(tokens), dtype=dtype, eager=True)

    continuous = tokens.values.ndim == 2
    return pl.DataFrame(
        {
            "recording": constant(recording.id, pl.String),
            "participant": constant(recording.participant, pl.String),
            "split": constant(side, pl.String),
            "sequence": tokens.sequence,
            "time_ms": tokens.time_ms,
            "known_at_ms": tokens.known_at_ms,
            "event": pl.Series(EVENT_NAMES).gather(events.kind[index]),
            "yaw": events.yaw_deg[index],
            "pitch": events.pitch_deg[index],
            "token": constant(None, pl.Int32) if continuous else tokens.ids,
            "start_ms": events.start_ms[index],
            "end_ms": events.end_ms[index],
            "device_time_ns": _device_time_ns(recording.start_ns, tokens.time_ms),
            "frame": constant(None, pl.Int64) if recording.frame is None else recording.frame[sample],
        }
        | ({"value_yaw": tokens.values[:, 0], "value_pitch": tokens.values[:, 1]} if continuous else {})
    )


def _device_time_ns(start_ns: int, time_ms: np.ndarray) -> pl.Series:
    if abs(start_ns) > 9e18:  # a .NET clock, which counts from the year 1, does not fit 64 bits
        return pl.repeat(None, len(time_ms), dtype=pl.Int64, eager=True)
    return pl.Series(start_ns + np.rint(time_ms * 1e6).astype(np.int64))


def provenance(job: Job, started: datetime) -> dict[str, Any]:
    return {
        "started": started.isoformat(),
        "finished": datetime.now(UTC).isoformat(),
        "versions": {"gazebench": metadata.version("gazebench"), "python": platform.python_version()}
        | library_versions(),
        "commit": _commit(),
        "code": code_digest(*JOB_CODE),
        "data": {
            role: fingerprint(one) for role, one in (("source", job.source), ("target", job.target)) if one
        },
    }


@cache
def _commit() -> str | None:
    """Known only when running from a checkout."""
    if (PACKAGE.parent / ".git").exists():
        with suppress(OSError):
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(command, cwd=PACKAGE, capture_output=True, text=True).stdout.strip() or None
    return None
