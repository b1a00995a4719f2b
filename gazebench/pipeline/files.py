"""The files of a result folder that describe its data and model."""

import json
from typing import Any

import numpy as np
import polars as pl

from gazebench.data.recording import EVENT_NAMES
from gazebench.data.splits import SIDES
from gazebench.evaluation import Stream, health
from gazebench.evaluation.faults import worst_first
from gazebench.evaluation.stream_health import token_counts
from gazebench.models.files import MODEL_FILE, TOKENIZER_FILE, to_bytes
from gazebench.models.learner import Model
from gazebench.store.tables import to_csv, to_parquet
from gazebench.tokenizers import Tokens


def dataset_summary(stream: Stream) -> dict[str, Any]:
    sides = {
        side: {
            "groups": len(set(stream.people[stream.indices(side)])),
            "recordings": len(stream.indices(side)),
            "tokens": sum(map(len, stream.tokens(side))),
        }
        for side in SIDES
    }
    corpora = stream.corpora
    prefixes = [f"{corpus.name}: " if len(corpora) > 1 else "" for corpus in corpora]
    named = list(zip(prefixes, corpora, strict=True))
    return {
        "unit": stream.split.unit,
        "people": len(set(stream.people)),
        "sides": sides,
        "notes": [prefix + note for prefix, corpus in named for note in corpus.notes],
        "left_out": {prefix + id: why for prefix, corpus in named for id, why in corpus.left_out.items()},
        "citations": [corpus.citation for corpus in corpora if corpus.citation],
    }


def stream_files(streams: list[Stream]) -> dict[str, bytes]:
    contents = {
        TOKENIZER_FILE: streams[0].tokenizer.to_json(),
        "distributions.json": _distributions(streams),
        "trace.json": {stream.role: _trace_excerpt(stream) for stream in streams},
    }
    files = {name: json.dumps(content).encode() for name, content in contents.items()}
    return files | {"recordings.csv": to_csv(_recordings_table(streams))}


def model_files(models: dict[str, Model]) -> dict[str, bytes]:
    if not (source := models.get("source")):
        return {}
    curves = {
        name: model.saved.facts["curve"] for name, model in models.items() if "curve" in model.saved.facts
    }
    return {MODEL_FILE: to_bytes(source.learner, source.saved), "curves.json": json.dumps(curves).encode()}


def tokens_file(stream: Stream) -> bytes:
    parts = map(_token_rows, stream.all_tokens, stream.split.side, strict=True)
    if len(stream.corpora) > 1:
        parts = map(
            lambda rows, name: rows.with_columns(dataset=pl.lit(name)), parts, stream.datasets, strict=True
        )
    return to_parquet(pl.concat(parts))


def _recordings_table(streams: list[Stream]) -> pl.DataFrame:
    """Each recording's side of the split, and its health."""
    rows = [
        {
            "role": stream.role,
            "dataset": stream.datasets[index],
            "recording": tokens.events.recording.id,
            "participant": tokens.events.recording.participant,
            "group": stream.split.group[index],
            "split": stream.split.side[index],
            **health.recording_health(tokens.events),
            "tokens": len(tokens),
            "severity": round(stream.verdicts[index].severity, 3),
            "fault": "; ".join(stream.verdicts[index].reasons) or None,
        }
        for stream in streams
        for index, tokens in enumerate(stream.all_tokens)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _distributions(streams: list[Stream]) -> dict[str, Any]:
    return {"amplitude_edges_deg": health.AMPLITUDE_EDGES_DEG.round(4).tolist()} | {
        stream.role: {
            "token_counts": token_counts(stream).tolist(),
            "amplitude_counts": health.amplitude_counts(
                [tokens.events for tokens in stream.all_tokens]
            ).tolist(),
        }
        for stream in streams
    }


def _trace_excerpt(stream: Stream) -> dict[str, Any]:
    """Of the worst recording, which is the one to look at."""
    worst = worst_first(stream.verdicts)[0]
    events, reasons = stream.all_tokens[worst].events, stream.verdicts[worst].reasons
    return {"recording": events.recording.id, "fault": "; ".join(reasons)} | health.trace_excerpt(events)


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
