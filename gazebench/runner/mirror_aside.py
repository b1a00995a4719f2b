"""Mirror a run from a second process, which loads MLflow and opens its store while the job trains.

That takes some seconds, a fifth of a small job. The process ends when the command does, however it ends.
"""

import copy
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gazebench.runner import GC_THRESHOLD
from gazebench.runner.mirror import Mirror

SEND = b"."
MAX_SAMPLES = 10_000_000  # a larger job needs the process's 0.3 GB more than its seconds


@contextmanager
def mirror_aside(mirror: Mirror, samples: int) -> Iterator[Callable[[], str]]:
    """Gives the function that mirrors the run once it has finished, and returns the mirror's status."""
    if not mirror.settings.track or "mlflow" in sys.modules or samples > MAX_SAMPLES:
        yield lambda: _send(mirror)
        return
    # In a session of its own, so that Ctrl-C reaches the command alone.
    with subprocess.Popen(
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as aside:
        try:
            assert aside.stdin
            pickle.dump(mirror, aside.stdin)
            aside.stdin.flush()
            yield lambda: os.fsdecode(aside.communicate(SEND)[0]) or _send(mirror)  # if it was killed
        finally:
            aside.kill()


def _send(mirror: Mirror) -> str:
    mirror.run()
    return mirror.status()


def _main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    mirror = pickle.load(sys.stdin.buffer)
    copy.copy(mirror).in_store(lambda: None)  # a copy, since a store that is down now may be back later
    import gazebench.report.single_run  # noqa: F401  (which draws the run's figures)

    if sys.stdin.buffer.read() == SEND:
        sys.stdout.buffer.write(os.fsencode(_send(mirror)))
    gc.freeze()


if __name__ == "__main__":
    _main()
