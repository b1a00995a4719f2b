"""One job, from its config to its folder. Every launcher ends here, and nothing here opens MLflow."""

import atexit
import gc
import os
import traceback
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra.core.hydra_config import HydraConfig

from gazebench.atomic import write_text
from gazebench.errors import GazebenchError
from gazebench.pipeline.run import run_job, token_files
from gazebench.results.folder import CONFIG, Result, write_result
from gazebench.results.sweeps import FAILURE
from gazebench.runner import GC_THRESHOLD
from gazebench.runner.composer import config_text
from gazebench.runner.spec import Spec

PLANNED = "planned.yaml"  # a job's config, in its folder until it has finished


def execute(
    config: dict[str, Any], folder: Path, *, progress: bool = False, key: str | None = None
) -> Result:
    """`key` is the one that the job was planned with."""
    spec = Spec.from_config(config)
    job = spec.load_job()
    if key not in (None, job.key()):
        raise GazebenchError("The data or code changed after the sweep started. Run its command again.")
    result = run_job(job, spec.cache, progress=progress)
    files = {CONFIG: config_text(config).encode()}
    if spec.run.task == "tokenize":
        files |= token_files(job, spec.cache)
    result = replace(result, files=result.files | files)
    write_result(folder, result)
    return result


def execute_launched(_: object) -> dict[str, float | None]:
    """What a Hydra launcher calls. The config is the one that was planned, whatever was edited since."""
    gc.set_threshold(GC_THRESHOLD)
    if "SLURM_JOB_ID" in os.environ:  # or torch would start a thread for every core of a shared node
        os.environ.setdefault("OMP_NUM_THREADS", os.environ.get("SLURM_CPUS_PER_TASK", "1"))
    folder = Path(HydraConfig.get().runtime.output_dir)
    try:
        config = yaml.safe_load((folder / PLANNED).read_bytes())
        metrics = execute(config, folder, key=folder.name.rpartition("-")[2]).metrics
        (folder / PLANNED).unlink(missing_ok=True)
        _freeze_libraries()
        return metrics
    except GazebenchError as error:
        cause = str(error)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}\n\n{traceback.format_exc()}"
    write_text(folder / FAILURE, cause)
    raise GazebenchError(cause)  # for Hydra's callbacks; the error itself may not survive pickling


@cache
def _freeze_libraries() -> None:
    """Once. joblib collects garbage after each job, and would go through all of torch's objects each time."""
    gc.collect()
    gc.freeze()
    atexit.register(gc.unfreeze)  # or torch's Triton reports them as leaks


def is_waiting(folder: Path) -> bool:
    return (folder / PLANNED).exists() and not (folder / FAILURE).exists()
