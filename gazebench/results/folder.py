"""A job's result folder. `result.json` is written last and lists the other files with their checksums."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from gazebench.errors import StoreError
from gazebench.evaluation.health import SKETCHES
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.scores import Scores
from gazebench.evaluation.undefined import Undefined
from gazebench.models.files import MODEL_FILE, TOKENIZER_FILE
from gazebench.models.learner import Model
from gazebench.models.saved import open_model
from gazebench.results.score_files import DECLARED, SCORES, read_declared, read_scores
from gazebench.store.bundle import parse_bundle
from gazebench.store.keys import checksum
from gazebench.store.owned import require_free, write_owned
from gazebench.tokenizers import Tokenizer
lazy from gazebench.results.format1 import migrate

FORMAT_VERSION = 2
MANIFEST, METRICS, CONFIG = "result.json", "metrics.json", "config.yaml"
OWNER = "result"
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # ten times faster, where it is built
USUAL_FILES = (
    *(MANIFEST, METRICS, CONFIG, SCORES, DECLARED, MODEL_FILE, TOKENIZER_FILE, SKETCHES),
    *("recordings.csv", "losses.parquet", "per_person.csv", "tokens.parquet", "target_tokens.parquet"),
    *("curves.json", "distributions.json", "trace.json"),
)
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
    no_verdict: list[str] = field(default_factory=list)  # the flags that forbid comparing this job
    methods: list[str] = field(default_factory=list)  # a sentence from each evaluation

    @classmethod
    def of(cls, scores: Scores, **fields: Any) -> Result:
        metrics: dict[str, float | None] = {}
        nulls = {}
        for name, value in scores.values().items():
            if isinstance(value, Undefined):
                metrics[name], nulls[name] = None, value.reason
            else:
                is_count = name in scores.declared and not scores.declared[name].digits and value.is_integer()
                metrics[name] = int(value) if is_count else value
        return cls(metrics=metrics, nulls=nulls, **fields)

    @cached_property
    def scores(self) -> Scores:
        return read_scores(self.files)

    @property
    def declared(self) -> Mapping[str, Metric]:
        """The metrics that were measured, in the order in which to show them."""
        return read_declared(self.files[DECLARED])

    @property
    def model(self) -> Model:
        """The source model."""
        if MODEL_FILE not in self.files:
            raise StoreError("This result holds no model: eval=health and task=tokenize train none.")
        import gazebench.models.settings  # noqa: F401  (a model opens only as a learner that is imported)

        return open_model(
            parse_bundle(self.files[MODEL_FILE]), Tokenizer.from_json(self.json(TOKENIZER_FILE))
        )

    @property
    def config(self) -> dict[str, Any]:
        """The settings that it ran with; empty for a job that the command line did not start."""
        return yaml.load(self.files.get(CONFIG, b"{}"), LOADER)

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
    """An earlier result stays whole until all of this one is on disk."""
    files = result.files | {METRICS: to_json(result.metrics)}
    manifest = {
        own.name: getattr(result, own.name) for own in fields(result) if own.name not in ("metrics", "files")
    }
    manifest["checksums"] = {name: checksum(content) for name, content in files.items()}
    files[MANIFEST] = to_json({"format_version": FORMAT_VERSION} | manifest)
    write_owned(folder, OWNER, files, _listed(folder), needed=files)


def require_room(folder: Path) -> None:
    """Refuse, before any work, a folder where a file of the user's has a name that a result needs."""
    require_free(folder, OWNER, USUAL_FILES, _listed(folder))


def _listed(folder: Path) -> dict[str, str]:
    """The files of the result that is there, with their checksums."""
    try:
        manifest = (folder / MANIFEST).read_bytes()
        return json.loads(manifest)["checksums"] | {MANIFEST: checksum(manifest)}
    except OSError, ValueError, KeyError, TypeError:
        return {}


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
        contents = manifest | {"metrics": json.loads(files.pop(METRICS)), "files": files}
        if version == 1:
            contents = migrate(contents)
        return Result(**contents)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{folder} holds no whole result ({error}). Run its command again.") from None


def find_result(folder: Path) -> Result | None:
    """None unless the folder holds a whole result."""
    try:
        return read_result(folder)
    except StoreError:
        return None
