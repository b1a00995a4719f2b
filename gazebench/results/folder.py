"""A job's result folder. `result.json` is written last and lists the other files with their checksums."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gazebench.atomic import write_bytes, writing
from gazebench.errors import StoreError
from gazebench.store.keys import checksum

FORMAT_VERSION = 1
MANIFEST, METRICS, CONFIG = "result.json", "metrics.json", "config.yaml"
FIGURES = "figures"  # drawn from the other files, and not part of the record


@dataclass(frozen=True)
class Result:
    key: str
    about: dict[str, Any]  # names of the datasets, interfaces, tokenizer and model; seed and fold
    metrics: dict[str, float | None]
    nulls: dict[str, str]  # why each null metric is undefined
    flags: dict[str, str]  # a short name to what may mislead
    datasets: dict[str, Any]  # for source and target: the split's unit and sizes, notes, what was left out
    provenance: dict[str, Any]
    files: dict[str, bytes]

    def json(self, name: str) -> Any:
        return json.loads(self.files[name])


def run_name(about: dict[str, Any], swept: dict[str, str]) -> str:
    """Such as `egtea to nymeria, ang_delta, grid=[12,9], seed 0`."""
    said = ("dataset", "target", "direction", "tokenizer", "seed")
    parts = [" to ".join(filter(None, [about["source"], about["target"]])), about["tokenizer"]]
    parts += [
        f"{axis.removeprefix('tokenizer.')}={value}" for axis, value in swept.items() if axis not in said
    ]
    parts.append("health" if about["eval"] == "health" else f"seed {about['seed']}")
    return ", ".join(parts) + (" (simulated)" if about["simulated"] else "")


def to_json(value: Any) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False).encode()


def write_result(folder: Path, result: Result) -> None:
    files = result.files | {METRICS: to_json(result.metrics)}
    clear_result(folder)
    for name, content in files.items():
        write_bytes(folder / name, content)
    manifest = {name: value for name, value in vars(result).items() if name not in ("metrics", "files")}
    manifest["checksums"] = {name: checksum(content) for name, content in files.items()}
    write_bytes(folder / MANIFEST, to_json({"format_version": FORMAT_VERSION} | manifest))


def clear_result(folder: Path) -> None:
    """Remove an earlier result's files, so that none of them passes for part of the next."""
    try:
        names = [Path(name).name for name in json.loads((folder / MANIFEST).read_bytes())["checksums"]]
    except (OSError, ValueError, KeyError):
        names = []
    with writing(folder):
        for name in [MANIFEST, *names]:
            (folder / name).unlink(missing_ok=True)


def read_result(folder: Path) -> Result:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (version := manifest.pop("format_version")) > FORMAT_VERSION:
            raise StoreError(f"{folder} has format version {version}: it needs a later gazebench")
        files = {}
        for name, expected in manifest.pop("checksums").items():
            files[name] = (folder / Path(name).name).read_bytes()
            if checksum(files[name]) != expected:
                raise ValueError(f"{name} is damaged")
        return Result(**manifest, metrics=json.loads(files.pop(METRICS)), files=files)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{folder} holds no whole result ({error}). Run its command again.") from None


def find_result(folder: Path) -> Result | None:
    """None unless the folder holds a whole result."""
    try:
        return read_result(folder)
    except StoreError:
        return None
