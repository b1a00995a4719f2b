"""What a checked command does."""

from pathlib import Path

from gazebench.atomic import writing
from gazebench.errors import ConfigError, StoreError
from gazebench.results.folder import CONFIG, MANIFEST, clear_result, read_result
from gazebench.results.sweeps import PLAN, read_sweep
from gazebench.runner.composer import Command, Planned
from gazebench.runner.execute import execute
from gazebench.runner.mirror import Mirror
from gazebench.runner.spec import RunSettings, Spec
from gazebench.runner.sweep import dry_run, plan, run_sweep
from gazebench.runner.terminal import print_result, say


def perform(
    command: Command, planned: list[Planned], specs: list[Spec], arguments: list[str], import_paths: list[str]
) -> int:
    settings = specs[0].run
    if settings.dir:
        if typed := [key for key in command.overrides if key.startswith("report.")]:
            raise ConfigError(
                f"{typed[0]} belongs to a sweep. Add it to the sweep's command; no job runs twice."
            )
        return (_report if settings.task == "report" else _sync)(settings, settings.dir.expanduser())
    for note in dict.fromkeys(one.note for one in planned if one.note):
        say(note)
    if not (command.is_sweep or settings.dry_run):
        return _run(planned[0], settings, Path(command.hydra.run.dir).expanduser())
    sweep = plan(command, planned, specs, arguments)
    if settings.dry_run:
        dry_run(sweep, specs)
        return 0
    return run_sweep(command, sweep, planned, specs[0], import_paths)


def _run(planned: Planned, settings: RunSettings, folder: Path) -> int:
    mirror = Mirror(settings, folder)
    clear_result(folder)  # or, should this run fail, an earlier one would pass for it
    print_result(execute(planned.config, folder, progress=True))
    _draw(folder)
    say(f"Files: {folder}" + (" (tokens are in tokens.parquet)" if settings.task == "tokenize" else ""))
    mirror.run()
    say(mirror.status())
    return 0


def _draw(folder: Path) -> None:
    from gazebench.report import draw_run

    with writing(folder):
        draw_run(folder)


def _report(settings: RunSettings, folder: Path) -> int:
    from gazebench.report import write_report

    if (folder / PLAN).exists():
        say(f"Report: {write_report(folder)}")
    elif (folder / MANIFEST).exists():
        print_result(read_result(folder))
        _draw(folder)
        say(f"Files: {folder}")
    else:
        raise ConfigError(
            f"dir: {folder} is not the folder of a sweep or a run: it has no {PLAN} or {MANIFEST}."
        )
    return 0


def _sync(settings: RunSettings, root: Path) -> int:
    """Mirror every sweep and run in or under `root`."""
    sweeps = [path.parent for path in sorted(root.rglob(PLAN))]
    runs = [
        path.parent
        for path in sorted(root.rglob(MANIFEST))
        if path.with_name(CONFIG).exists() and not set(sweeps) & set(path.parents)  # the cache has no configs
    ]
    if not sweeps + runs:
        raise ConfigError(f"dir: there is no sweep or run in {root}.")
    damaged = 0
    for folder in sweeps + runs:
        mirror = Mirror(settings, folder)
        try:
            if folder in sweeps:
                mirror.sweep(read_sweep(folder))
            else:
                mirror.run()
        except StoreError as error:
            damaged += 1
            say(f"Skipped: {error}", style="red")
        if mirror.problem:
            raise StoreError(mirror.status())
    say(f"Mirrored {len(sweeps + runs) - damaged} of {len(sweeps + runs)} folder(s). {mirror.status()}")
    return 1 if damaged else 0
