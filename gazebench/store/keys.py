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
    """A key for the source of a user's class: its module, its bases' and those it imports from beside it.

    None for a class without a source file, such as one typed into a notebook.
    """
    modules = [sys.modules[base.__module__] for base in cls.__mro__]
    modules = [
        one for one in modules if one.__name__.split(".")[0] not in ("gazebench", "pydantic", "builtins")
    ]
    if not all(getattr(module, "__file__", None) for module in modules):
        return None
    roots = {Path(str(module.__file__)).parents[module.__name__.count(".")] for module in modules}
    for module in modules:
        for value in list(vars(module).values()):
            used = (
                value if isinstance(value, type(sys)) else sys.modules.get(getattr(value, "__module__", ""))
            )
            file = Path(getattr(used, "__file__", None) or PACKAGE)
            is_library = "site-packages" in file.parts or file.is_relative_to(PACKAGE)
            if used and used not in modules and not is_library and roots & set(file.parents):
                modules.append(used)
    return digest(sorted({checksum(Path(str(module.__file__)).read_bytes()) for module in modules}))
