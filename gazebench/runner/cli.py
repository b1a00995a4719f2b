"""The command line. Heavy imports wait until the settings are known to be good."""

import io
import os
import sys
from pathlib import Path

import hydra
from hydra._internal.utils import get_args_parser
from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from gazebench.errors import ConfigError, GazebenchError
from gazebench.runner.arguments import quoted, to_override

CONFIG_MODULE = "gazebench.conf"


def main(arguments: list[str]) -> int:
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
    flags = get_args_parser().parse_intermixed_args(arguments)
    sweeping = flags.multirun or any(line.startswith("experiment=") for line in flags.overrides)
    overrides = {line: to_override(line, sweeping) for line in flags.overrides}
    if (
        flags.help
        or flags.hydra_help
        or flags.cfg in ("hydra", "all")
        or flags.info
        or flags.shell_completion
    ):
        sys.argv[1:] = [one for one in arguments if one not in overrides] + list(overrides.values())
        hydra.main(f"pkg://{CONFIG_MODULE}", "config", version_base="1.3")(lambda _: None)()
        return 0
    if flags.config_path or flags.config_name or flags.experimental_rerun:
        raise ConfigError("The main config cannot be replaced. Add your own groups with --config-dir FOLDER.")
    lines, import_paths = list(overrides.values()), []
    if flags.config_dir:
        folder = Path(flags.config_dir).expanduser().absolute()
        if not folder.is_dir():
            raise ConfigError(f"--config-dir: {folder} is not a folder.")
        import_paths = [str(folder)]  # so that a YAML file can name a module beside it
        lines.append(f"hydra.searchpath=[{quoted(f'file://{folder}')}]")
        sys.path.extend(import_paths)
    # Jobs are many small products; threads that spin while they wait only take cores from other jobs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from gazebench.runner.composer import Command
    from gazebench.runner.spec import Spec

    with hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
        command = Command.parse(lines, flags.multirun)
        planned = command.jobs()
        specs = [Spec.from_config(one.config) for one in planned]
        if flags.cfg:  # as the first job would run, which is more than Hydra alone knows
            from gazebench.runner.execute import config_text

            print(config_text(planned[0].config))
            return 0
        if not specs[0].run.dir:
            specs[0].check_datasets()

        from gazebench.runner.tasks import perform

        return perform(command, planned, specs, arguments, import_paths)
