"""Opening an MLflow store safely: without telemetry, long retries, or two writers to one SQLite file."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from gazebench.errors import ConfigError
from gazebench.store.cache import locked

if TYPE_CHECKING:
    from mlflow import MlflowClient

DEFAULT_URI = "sqlite:///outputs/mlflow.db"
SQLITE = "sqlite:///"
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


@contextmanager
def open_store(uri: str, experiment: str, lock_folder: Path) -> Iterator[tuple["MlflowClient", str]]:
    """A client and the experiment's id. Commands take turns, so none makes a run that another is making."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    for name, value in QUIET_DEFAULTS.items():
        os.environ.setdefault(name, value)
    import mlflow  # noqa: F401  (slow, so not under the lock)

    file = Path(uri.removeprefix(SQLITE)) if uri.startswith(SQLITE) else None
    with locked(file.with_name(f"{file.name}.lock") if file else lock_folder / "mlflow"):
        if file and not file.exists():
            _create(file)
        client = _client(uri)
        if found := client.get_experiment_by_name(experiment):
            yield client, found.experiment_id
        else:
            artifacts = (file.parent / "mlartifacts").as_uri() if file else None
            yield client, client.create_experiment(experiment, artifacts, OPENS_ON_RUNS)


@cache
def _client(uri: str) -> "MlflowClient":
    from mlflow import MlflowClient

    if not uri.startswith(("http", SQLITE, "databricks")):
        # MLflow retries a database for minutes. One plain attempt shows whether it is there.
        import sqlalchemy

        sqlalchemy.create_engine(uri).connect().close()
    return MlflowClient(uri)


def _create(file: Path) -> None:
    """Under another name, since a store whose migration was interrupted never opens again."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    for stale in file.parent.glob(".new-mlflow-store*"):
        stale.unlink()
    partial = file.with_name(f".new-mlflow-store-{os.getpid()}-{file.name}")
    SqlAlchemyStore(f"{SQLITE}{partial}", (file.parent / "mlartifacts").as_uri()).engine.dispose()
    partial.replace(file)
