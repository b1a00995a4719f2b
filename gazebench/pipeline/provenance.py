"""When, where and from what a result was made."""

import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from typing import Any

from gazebench.evaluation import Context
from gazebench.evaluation.keys import fingerprint
from gazebench.store.keys import PACKAGE, library_versions, module_digest


def provenance(context: Context, started: datetime) -> dict[str, Any]:
    trained = {name: model.saved.facts for name, model in context.models.items()} if context.training else {}
    recorded = ("steps", "best_step", "batch_size", "device", "device_name")
    return {
        "started": started.isoformat(),
        "finished": datetime.now(UTC).isoformat(),
        "versions": {"gazebench": metadata.version("gazebench"), "python": platform.python_version()}
        | library_versions(),
        "commit": _commit(),
        "code": module_digest("gazebench.pipeline.run"),
        "data": {stream.role: fingerprint(stream.all_recordings) for stream in context.streams},
        "device": trained.get("source", {}).get("device", "cpu"),
        "training": {
            name: {key: facts[key] for key in recorded if key in facts} for name, facts in trained.items()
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
