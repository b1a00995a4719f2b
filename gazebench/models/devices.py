"""Where torch computes. The CPU never stands in for a GPU without a word."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from gazebench.errors import ConfigError

SLURM_GPUS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS")
DEVICE_FILES = Path("/dev")


def pick_device(accelerator: str = "auto") -> torch.device:
    if accelerator == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if accelerator != "auto":
        raise ConfigError(f"trainer.accelerator={accelerator} asks for a GPU, but {_why_no_gpu()}.")
    if any(os.environ.get(name) for name in SLURM_GPUS):
        raise ConfigError(
            f"This Slurm job holds a GPU, but {_why_no_gpu()}. To leave it idle, set trainer.accelerator=cpu."
        )
    if message := _unused_gpu():
        warnings.warn(message, stacklevel=1)
    return torch.device("cpu")


def device_facts(accelerator: str) -> dict[str, str]:
    """What a result records of the device."""
    if pick_device(accelerator).type == "cuda":
        return {"device": "cuda", "device_name": torch.cuda.get_device_name()}
    facts = {"device": "cpu", "device_name": torch.backends.cpu.get_cpu_capability()}
    if accelerator == "auto" and (message := _unused_gpu()):
        facts["unused_gpu"] = message
    return facts


def weights_of(network: torch.nn.Module) -> dict[str, np.ndarray]:
    """A copy of the network's state, wherever it is, as a bundle's arrays."""
    state = {name: v.float() if v.is_floating_point() else v for name, v in network.state_dict().items()}
    return {name: np.atleast_1d(value.numpy(force=True)).copy() for name, value in state.items()}


def load_weights(network: torch.nn.Module, arrays: dict[str, np.ndarray]) -> None:
    state = network.state_dict()
    network.load_state_dict(
        {name: torch.tensor(arrays[name]).view_as(value) for name, value in state.items()}
    )


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device_type: str = "cpu") -> Iterator[None]:
    """The caller's random numbers stay as they were."""
    with torch.random.fork_rng(devices=[0] if device_type == "cuda" else []):  # Lightning takes the first
        torch.default_generator.manual_seed(seed)
        yield


def reseed(seed: int, device: torch.device) -> None:
    """Within `seeded`. `torch.manual_seed` would also seed GPUs that the caller uses and we do not."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)


def _unused_gpu() -> str | None:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or not any(os.access(file, os.R_OK) for file in DEVICE_FILES.glob("nvidia[0-9]*")):
        return None
    return f"This machine has a GPU, but {_why_no_gpu()}, so the CPU is used."


def _why_no_gpu() -> str:
    if torch.version.cuda is None:
        return f"torch {torch.__version__} was built without CUDA"
    return f"torch cannot use one (it needs a visible GPU with a driver for CUDA {torch.version.cuda})"
