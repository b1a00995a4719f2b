"""Hydra's sweepers and callbacks, as the config chooses them."""

import copy
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import partialmethod
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.types import HydraContext
from hydra.utils import instantiate
from omegaconf import DictConfig

from gazebench.atomic import writing


class Callbacks:
    """Those under `hydra.callbacks`. As in any Hydra program, one that fails only warns."""

    def __init__(self, config: DictConfig) -> None:
        self.callbacks = [instantiate(settings) for settings in config.hydra.callbacks.values()]

    def notify(self, event: str, **arguments: Any) -> None:
        for callback in reversed(self.callbacks) if event.endswith("_end") else self.callbacks:
            try:
                getattr(callback, event)(**arguments)
            except Exception as error:
                warnings.warn(f"Callback {type(callback).__name__}.{event} raised {error!r}", stacklevel=1)

    on_job_start = partialmethod(notify, "on_job_start")
    on_job_end = partialmethod(notify, "on_job_end")


def hydra_context(callbacks: Any = None) -> HydraContext:
    return HydraContext(GlobalHydra.instance().config_loader(), callbacks)


def run_sweeper(
    config: DictConfig, sweeps: list[str], launch: Callable[[Sequence[Sequence[str]]], list[JobReturn] | None]
) -> dict[str, bytes]:
    """Let the sweeper choose jobs, and hand each batch to `launch`. Returns the files that the sweeper wrote.

    `launch` stands between the sweeper and the launcher so that jobs are checked first, and finished ones
    are never submitted.
    """
    config = copy.deepcopy(config)
    # Sweepers overwrite files in the sweep's folder, which may be the user's or not yet be known.
    with tempfile.TemporaryDirectory() as scratch, writing(Path(scratch)):
        config.hydra.sweep.dir = scratch
        if config.hydra.sweeper.get("params"):
            config.hydra.sweeper.params = {}  # they are among `sweeps`, unless a typed value replaced them
        plugin = Plugins.instance().instantiate_sweeper(
            hydra_context=hydra_context(), task_function=lambda _: None, config=config
        )
        sweeper: Any = getattr(plugin, "sweeper", plugin)  # Optuna's plug-in is a wrapper
        sweeper.launcher = SimpleNamespace(launch=lambda batch, initial_job_idx: launch(batch) or [])
        sweeper.validate_batch_is_legal = lambda batch: None  # `launch` checks more, and far faster
        plugin.sweep(sweeps)
        return {path.name: path.read_bytes() for path in Path(scratch).iterdir() if path.is_file()}
