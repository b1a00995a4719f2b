"""Models in MLflow: the file that lets its registry take one, and getting one back. Nothing is pickled."""

import platform
import re
import tempfile
from pathlib import Path
from types import SimpleNamespace

lazy import mlflow

from gazebench import trained
from gazebench.errors import StoreError
from gazebench.models.files import MODEL_FILE
from gazebench.models.learner import Model
from gazebench.runner.tracking_store import (
    follow_move,
    quieten,
    resolve_uri,
    sqlite_file,
    without_credentials,
)

MODEL_FOLDER = "model"  # among a run's artifacts


def load_model(source: str | Path, accelerator: str = "auto") -> Model:
    """From a run's folder, its downloaded artifacts, "pretrained", "runs:/ID" or "models:/NAME/VERSION"."""
    if str(source).startswith(("runs:/", "models:/")):
        with tempfile.TemporaryDirectory() as folder:
            return load_model(_download(str(source), Path(folder)), accelerator)
    inside = Path(source, MODEL_FOLDER).expanduser()
    is_artifacts = (inside / "MLmodel").exists() and not inside.with_name(MODEL_FILE).exists()
    return trained.load_model(inside if is_artifacts else source, accelerator)


def model_description() -> bytes:
    """The `MLmodel` file."""
    model = mlflow.models.Model(MODEL_FOLDER)
    model.add_flavor("python_function", loader_module=__name__, python_version=platform.python_version())
    return model.to_yaml().encode()


def _load_pyfunc(folder: str) -> SimpleNamespace:
    """What `mlflow.pyfunc.load_model` calls. `predict` turns a table of gaze into the model's vectors."""
    return SimpleNamespace(predict=load_model(folder).embed)


def _download(model_uri: str, folder: Path) -> Path:
    """From the store that MLflow is set to, or else the default one."""
    quieten()
    chosen = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    uri = resolve_uri(chosen)
    problem = f"Cannot get {model_uri} from MLflow at {without_credentials(uri, uri)}"
    if file := sqlite_file(uri):
        if not file.exists():
            raise StoreError(f"{problem}: there is no such store. Set MLFLOW_TRACKING_URI.")
        follow_move(file)
    address = re.sub(r"^runs:/\w+$", r"\g<0>/", model_uri)  # MLflow takes a run's id only with a path
    try:
        mlflow.set_tracking_uri(uri)  # for "models:/" it ignores the store that it is handed
        found = mlflow.artifacts.download_artifacts(address, dst_path=str(folder))
    except (mlflow.MlflowException, OSError) as error:
        raise StoreError(f"{problem}: {without_credentials(str(error), uri)}") from None
    finally:
        mlflow.set_tracking_uri(chosen)  # type: ignore[arg-type]  # None unsets it
    if not any(Path(found).rglob(MODEL_FILE)):
        raise StoreError(
            f"{problem}: it holds no model. One that keeps its training data, as an n-gram model does, "
            "is uploaded only with upload_personal=true."
        )
    return Path(found)
