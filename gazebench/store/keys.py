"""Keys made from content, never from paths."""

import hashlib
import json
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

PACKAGE = Path(__file__).parent.parent
LIBRARIES = ("numpy", "scikit-learn", "torch", "pytorch-lightning")


def digest(*parts: Any) -> str:
    """A key for arrays and JSON values."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).data)
        else:
            hasher.update(json.dumps([part], sort_keys=True).encode())
    return hasher.hexdigest()[:32]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@cache
def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in LIBRARIES}


@cache
def code_digest(*patterns: str) -> str:
    """A key for the package's source files that match, and the libraries that compute with them."""
    files = sorted(file for pattern in patterns for file in PACKAGE.glob(pattern))
    return digest(library_versions(), *(checksum(file.read_bytes()) for file in files))


@cache
def plugin_digest(cls: type) -> str | None:
    """A key for the source of a user's class: the Python files and packages beside it and its bases.

    None for a class without a source file, such as one typed into a notebook.
    """
    files: set[Path] = set()
    for base in cls.__mro__:
        top = base.__module__.split(".")[0]
        if top in ("gazebench", "pydantic", *sys.stdlib_module_names):
            continue
        if not (file := getattr(sys.modules.get(base.__module__), "__file__", None)):
            return None
        folder = Path(file).parent
        if sys.modules[base.__module__].__package__:
            depth = base.__module__.count(".") - (Path(file).stem != "__init__")
            files.update(Path(file).parents[depth].rglob("*.py"))
        elif folder.name == "site-packages":
            files.add(Path(file))
        else:
            files.update(
                folder.glob("*.py"), *(one.parent.rglob("*.py") for one in folder.glob("*/__init__.py"))
            )
    return digest(sorted(checksum(file.read_bytes()) for file in files))
