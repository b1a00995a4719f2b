"""Opening an MLflow store safely: without telemetry, long retries, or two writers to one SQLite file."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

lazy import sqlalchemy
lazy from mlflow import MlflowClient
lazy from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from gazebench.errors import ConfigError
from gazebench.store.cache import locked

DEFAULT_URI = "sqlite:///outputs/mlflow.db"
SQLITE = "sqlite:///"
ARTIFACTS = "mlartifacts"  # beside a SQLite file
PATH_COLUMNS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]
OPENS_ON_RUNS = {"mlflow.experimentKind": "custom_model_development"}  # not on the GenAI view
QUIET_DEFAULTS = {  # MLflow's own would hold a finished run for minutes when the server is down
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def resolve_uri(setting: str | None) -> str:
    uri = setting or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI
    if uri.startswith(SQLITE):
        return f"{SQLITE}{Path(uri.removeprefix(SQLITE)).expanduser().absolute()}"
    if uri.startswith("file:") or ("://" not in uri and not uri.startswith("databricks")):
        raise ConfigError(
            "tracking_uri: MLflow no longer takes a folder. Use sqlite:///FILE or a server's URL."
        )
    return uri


def without_credentials(text: str, uri: str) -> str:
    secrets = [os.environ.get(f"MLFLOW_TRACKING_{name}") for name in ("PASSWORD", "TOKEN")]
    secrets += re.findall(r"://[^/:]*:([^/]*)@", uri) + re.findall(r"[?&]\w+=([^&]*)", uri)
    text = re.sub(r"://[^/\s]*@", "://", text)
    for secret in filter(None, secrets):
        text = text.replace(secret, "***").replace(unquote(secret), "***")
    return text


def is_server(uri: str) -> bool:
    return uri.startswith(("http", "databricks"))


@contextmanager
def open_store(uri: str, lock_folder: Path) -> Iterator[MlflowClient]:
    """Commands take turns, so none makes a run that another is making."""
    quieten()
    import mlflow  # noqa: F401  (slow, so not under the lock)

    file = sqlite_file(uri)
    with locked(file.with_name(f"{file.name}.lock") if file else lock_folder / "mlflow"):
        if file and not file.exists():
            _create(file)
        if file:
            follow_move(file)
        yield _client(uri)


def quieten() -> None:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    for name, value in QUIET_DEFAULTS.items():
        os.environ.setdefault(name, value)


def sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(SQLITE)) if uri.startswith(SQLITE) else None


def experiment_id(client: MlflowClient, uri: str, name: str) -> str:
    found = client.get_experiment_by_name(name)
    if found and found.lifecycle_stage == "active":
        return found.experiment_id
    if found:  # A deleted experiment keeps its name and refuses runs. Only an active one can be renamed.
        client.restore_experiment(found.experiment_id)
        client.rename_experiment(found.experiment_id, f"{name} (deleted, {found.experiment_id})")
        client.delete_experiment(found.experiment_id)
    file = sqlite_file(uri)
    return client.create_experiment(name, (file.parent / ARTIFACTS).as_uri() if file else None, OPENS_ON_RUNS)


def follow_move(file: Path) -> None:
    """Point a store at the artifacts beside it. MLflow keeps absolute paths, and no call changes them."""
    here = file.parent / ARTIFACTS
    query = f"SELECT artifact_location FROM experiments WHERE artifact_location LIKE 'file:%/{ARTIFACTS}'"
    with closing(sqlite3.connect(file, timeout=30)) as database, database:
        for (old,) in database.execute(query).fetchall():
            left_behind = Path(url2pathname(urlparse(old).path)).exists() and not here.exists()
            if old == here.as_uri() or left_behind:
                continue
            for table, column in PATH_COLUMNS:
                change = f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                database.execute(
                    f"{change} WHERE instr({column}, :old) = 1", {"old": old, "new": here.as_uri()}
                )


@cache
def _client(uri: str) -> MlflowClient:
    if not (is_server(uri) or sqlite_file(uri)):
        # MLflow retries a database for minutes. One plain attempt shows whether it is there.
        sqlalchemy.create_engine(uri).connect().close()
    return MlflowClient(uri)


def _create(file: Path) -> None:
    """Under another name, since a store whose migration was interrupted never opens again."""
    for stale in file.parent.glob(".new-mlflow-store*"):
        stale.unlink()
    partial = file.with_name(f".new-mlflow-store-{os.getpid()}-{file.name}")
    SqlAlchemyStore(f"{SQLITE}{partial}", (file.parent / ARTIFACTS).as_uri()).engine.dispose()
    partial.replace(file)
