"""A dataset: a reader, a folder, and what to leave out or change."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from gazebench.data.recording import Recording
from gazebench.settings import Settings, build, locate, take


class Reader(Settings):
    """Subclass this for a new format. Its fields are settings of the dataset."""

    def find(self, root: Path) -> list[Path]:
        """One path under `root` for each recording."""
        raise NotImplementedError

    def read(self, path: Path) -> Recording:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Corpus:
    """A dataset in memory. Recordings have distinct ids and are sorted by them."""

    name: str
    recordings: list[Recording]
    left_out: dict[str, str]  # recording id to the reason
    simulated: bool = False
    notes: tuple[str, ...] = ()  # what a reader of the results must know about this dataset


class Dataset(Settings):
    name: str
    reader: Reader
    root: Path | None = None
    exclude: tuple[str, ...] = ()
    access: str = ""  # how to get the files
    split: Literal["test", "all"] = "test"  # what is scored when this is the target
    resample_hz: float | None = Field(None, ge=1, le=2000)
    noise_deg: float = Field(0, ge=0, le=45)
    rotate_deg: float = Field(0, ge=-180, le=180)

    @classmethod
    def from_config(cls, config: Mapping[str, Any], where: str = "dataset") -> "Dataset":
        """From one flat map: the fields above, with `reader` as an import path, and the reader's own."""
        rest = dict(config)
        own = take(rest, cls)
        own["reader"] = build(locate(own.get("reader"), Reader, f"{where}.reader"), rest, where)
        return build(cls, own, where)

    def check(self, where: str = "dataset") -> None:
        """Raise `MissingDataset` if there is nothing to load. Reads no recording."""
        raise NotImplementedError

    def load(self, where: str = "dataset") -> Corpus:
        raise NotImplementedError
