"""The command line. Heavy imports wait until the settings are known to be good."""

import argparse
import gc
import io
import os
import shlex
import sys
from pathlib import Path

import hydra
from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from gazebench.errors import ConfigError, GazebenchError
from gazebench.results.privacy import WITHHELD, without_private_argument
from gazebench.runner import GC_THRESHOLD
from gazebench.runner.arguments import quoted, to_override
lazy from gazebench.runner.command import Command
lazy from gazebench.runner.composer import composed, config_text
lazy from gazebench.runner.tasks import perform

CONFIG_MODULE = "gazebench.conf"


def main(arguments: list[str]) -> int:
    gc.set_threshold(GC_THRESHOLD)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name must not crash a terminal that cannot show it.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _main(arguments)
    except (GazebenchError, HydraException, OmegaConfBaseException) as error:
        print(f"Error: {str(error) or error.__cause__}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped. Finished models are kept: run the same command to go on.", file=sys.stderr)
        return 130


def _main(arguments: list[str]) -> int:
    flags = _parser().parse_intermixed_args(arguments)
    if flags.config_path:
        raise ConfigError("The main config cannot be replaced. Add your own groups with --config-dir FOLDER.")
    sweeping = flags.multirun or any(line.startswith("experiment=") for line in flags.overrides)
    overrides = {line: to_override(line, sweeping) for line in flags.overrides}
    if flags.help or flags.info or flags.cfg in ("hydra", "all") or (flags.cfg and flags.package):
        # No job runs, so Hydra answers by itself.
        sys.argv[1:] = [*overrides.values(), *(flag for flag in arguments if flag not in overrides)]
        hydra.main(f"pkg://{CONFIG_MODULE}", "config", version_base="1.3")(lambda _: None)()
        return 0
    lines = [overrides[line] for line in flags.overrides]
    shown = ["python", "-m", "gazebench", *(["-m"] if flags.multirun else [])]
    if flags.config_dir:
        lines.append(_add_plugins(Path(flags.config_dir).expanduser().absolute()))
        shown += ["--config-dir", WITHHELD]
    # Jobs are many small products; threads that spin while they wait only take cores from other jobs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    with hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
        composed.cache_clear()  # its configs hold the time of an earlier command in this process
        command = Command.parse(lines, flags.multirun)
        planned = command.jobs()
        if flags.cfg:  # as the first job would run, which is more than Hydra alone knows
            print(config_text(planned[0].config))
            return 0
        if planned[0].spec.run.task in ("run", "tokenize"):
            planned[0].spec.check_datasets()

        return perform(command, planned, shlex.join([*shown, *map(without_private_argument, overrides)]))


def _parser() -> argparse.ArgumentParser:
    """Hydra's flags, whose own parser is not public."""
    parser = argparse.ArgumentParser("gazebench", add_help=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument(
        "--help", "-h", "--hydra-help", "--version", "--shell-completion", "-sc", action="store_true"
    )
    parser.add_argument("--info", "-i", nargs="?", const="all")
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--run", "-r", "--resolve", action="store_true")
    parser.add_argument("--cfg", "-c", choices=["job", "hydra", "all"])
    parser.add_argument("--package", "-p")
    parser.add_argument("--config-dir", "-cd")
    parser.add_argument("--config-path", "-cp", "--config-name", "-cn", "--experimental-rerun")
    return parser


def _add_plugins(folder: Path) -> str:
    """Let the folder's YAML files name modules beside them, here and in workers. Returns Hydra's override."""
    if not folder.is_dir():
        raise ConfigError(f"--config-dir: {folder} is not a folder.")
    sys.path.append(str(folder))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(folder)]))
    return f"hydra.searchpath=[{quoted(f'file://{folder}')}]"
