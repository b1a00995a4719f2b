"""Only gazebench's own files are replaced, and work is keyed by the code that it runs."""

import errno
import importlib
import os
import sys

import pytest

from gazebench.errors import StoreError
from gazebench.store import keys
from gazebench.store.owned import require_free, write_owned


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".gazebench"))
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def test_only_its_own_unchanged_files_are_replaced_or_removed(tmp_path):
    write_owned(
        tmp_path, "report", dict.fromkeys(["t/kept.tex", "t/edited.tex", "t/gone.tex", "t/taken.tex"], b"1")
    )
    for name in ("t/edited.tex", "t/taken.tex", "t/mine.tex", "results.csv"):
        (tmp_path / name).write_text("mine")
    for _ in range(2):
        beside = write_owned(
            tmp_path, "report", dict.fromkeys(["t/kept.tex", "t/edited.tex", "results.csv"], b"2")
        )
        assert beside == {"t/edited.tex": "t/edited.new.tex", "results.csv": "results.new.csv"}
        assert contents(tmp_path) == dict.fromkeys(["t/kept.tex", *beside.values()], "2") | dict.fromkeys(
            ["t/edited.tex", "t/taken.tex", "t/mine.tex", "results.csv"], "mine"
        )


def test_a_name_that_must_be_ours_is_refused_or_its_file_kept(tmp_path):
    write_owned(tmp_path, "result", {"config.yaml": b"1"})
    for name in ("config.yaml", "metrics.json"):
        (tmp_path / name).write_text("mine")
    require_free(tmp_path, "result", ["config.yaml"])
    with pytest.raises(StoreError, match=r"metrics\.json was not written by gazebench"):
        require_free(tmp_path, "result", ["config.yaml", "metrics.json"])
    for edit in ("again", "2"):
        write_owned(tmp_path, "result", {"config.yaml": b"2"}, needed=["config.yaml"])
        assert (tmp_path / "config.yaml").read_text() == "2"
        (tmp_path / "config.yaml").write_text(edit)
    assert contents(tmp_path) == {
        "config.yaml": "2",
        "config.changed.yaml": "mine",
        "config.changed.changed.yaml": "again",
        "metrics.json": "mine",
    }


def test_a_disk_that_fills_leaves_the_earlier_files(tmp_path, monkeypatch):
    write_owned(tmp_path, "result", {"a": b"1", "b": b"1"})
    room = iter([True])

    def sync(_):
        if not next(room, False):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(StoreError, match="No space left"):
        write_owned(tmp_path, "result", {"a": b"2", "b": b"2"})
    assert contents(tmp_path) == {"a": "1", "b": "1"}


def test_a_key_follows_imported_code_but_not_comments_or_other_files(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "lab_parts").mkdir()
    sources = {
        "lab_model.py": "class Mine:\n    def fit(self):\n        from lab_parts import layer\n",
        "lab_parts/__init__.py": "",
        "lab_parts/layer.py": "from .sizes import WIDTH\n",
        "lab_parts/sizes.py": "WIDTH = 1\n",
        "lab_parts/unused.py": "",
    }

    def key(**additions):
        for name, text in sources.items():
            (tmp_path / name).write_text(text + additions.get((tmp_path / name).stem, ""))
        sys.modules.pop("lab_model", None)
        importlib.invalidate_caches()
        return keys.source_digest(importlib.import_module("lab_model").Mine)

    assert key() == key(lab_model="# why\n", sizes="\n# why\n", unused="A = 1\n") != key(sizes="WIDTH = 2\n")
