"""Keys made from content, never from paths."""

import ast
import hashlib
import json
import sys
import uuid
from collections.abc import Iterator
from functools import cache
from importlib import import_module, metadata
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


def source_digest(*parts: Any) -> str:
    """A key for the code of these classes or functions, and the libraries that compute with it.

    It covers their modules and all that those import from the same folder, at any depth and also inside
    functions. Comments and layout are no part of it.
    """
    bases = [base for part in parts for base in getattr(part, "__mro__", [part])]
    digests = {_closure_digest(base.__module__, getattr(base, "__code__", base)) for base in bases}
    return digest(library_versions(), sorted(digests))


def module_digest(name: str) -> str:
    """The same for a module, by its name."""
    return digest(library_versions(), _closure_digest(name, import_module(name)))


@cache
def _closure_digest(module: str, _definition: object) -> str:
    """Kept for each definition, since a module that is edited and reloaded makes new ones."""
    top = module.partition(".")[0]
    if top in ("pydantic", *sys.stdlib_module_names):
        return module
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    if not path.is_file():
        return uuid.uuid4().hex  # typed into a notebook, say, so no other process may reuse its work
    root = path.parents[module.count(".") + (path.stem == "__init__")]
    installed = root.name.endswith("-packages")  # then other libraries lie beside it, and are not followed
    files, found = [(path, root)], {}
    for file, folder in files:
        if file not in found:
            found[file], imported = _parsed(file.read_bytes(), file.relative_to(folder).parts[:-1])
            for name in imported:
                if name.partition(".")[0] == PACKAGE.name:
                    files += [(other, PACKAGE.parent) for other in _files_of(name, PACKAGE.parent)]
                elif folder == root and (name.partition(".")[0] == top or not installed):
                    files += [(other, root) for other in _files_of(name, root)]
    return digest(sorted(found.values()))


@cache
def _files_of(module: str, root: Path) -> list[Path]:
    path = root.joinpath(*module.split("."))
    return [file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()]


@cache
def _parsed(source: bytes, package: tuple[str, ...]) -> tuple[str, list[str]]:
    """A digest of a file's syntax tree, and the names that may be modules which it imports."""
    tree = ast.parse(source)
    return digest(ast.dump(tree)), list(_imports(tree.body, package))


def _imports(statements: list[Any], package: tuple[str, ...]) -> Iterator[str]:
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else ()
            module = ".".join(filter(None, [*above, node.module]))
            yield from filter(None, [module, *(f"{module}.{alias.name}".lstrip(".") for alias in node.names)])
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            for block in ("body", "orelse", "handlers", "finalbody", "cases"):
                yield from _imports(getattr(node, block, []), package)
