"""Arrays with a few JSON facts, as one checksummed safetensors file. Loading one runs no code."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from gazebench.errors import StoreError
from gazebench.store.keys import digest

FORMAT_VERSION = 1
HEADER = "gazebench.json"


class Bundle(NamedTuple):
    arrays: dict[str, np.ndarray]
    facts: dict[str, Any]

    def checksum(self) -> str:
        names = sorted(self.arrays)
        return digest(self.facts, names, *(self.arrays[name] for name in names))

    def to_bytes(self) -> bytes:
        header = {"format_version": FORMAT_VERSION, "checksum": self.checksum(), "facts": self.facts}
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        return safetensors.numpy.save(arrays | {HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8)})


def read_bundle(path: Path) -> Bundle:
    try:
        return parse_bundle(path.read_bytes(), path)
    except OSError as error:
        raise StoreError(f"{path} is missing or damaged: {error}") from None


def parse_bundle(content: bytes, path: Path | str = "The file") -> Bundle:
    try:
        arrays = safetensors.numpy.load(content)
        header = json.loads(arrays.pop(HEADER).tobytes())
        if header["format_version"] > FORMAT_VERSION:
            raise StoreError(
                f"{path} has format version {header['format_version']}: it needs a later gazebench"
            )
        bundle = Bundle(arrays, header["facts"])
        if bundle.checksum() != header["checksum"]:
            raise ValueError("its checksum does not match")
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise StoreError(f"{path} is missing or damaged: {error}") from None
    return bundle
