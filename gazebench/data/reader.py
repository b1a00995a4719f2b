"""What a file format must provide."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from gazebench.data.recording import Recording
from gazebench.settings import Settings

Parts = dict[str, Callable[[], Recording]]


class Reader(Settings):
    """Subclass this for a new format, with `find` and `read`. Its fields are settings of the dataset."""

    def find(self, root: Path) -> list[Path]:
        """The files under `root` that hold recordings."""
        raise NotImplementedError

    def read(self, path: Path) -> Recording:
        """Raise `DataError` with the cause; the dataset adds the file's name and sets the id.

        Called from several threads at once.
        """
        raise NotImplementedError

    def parts(self, path: Path) -> Parts:
        """Define this in place of `read` if a file can hold several recordings: how to make each, by name.

        The name, unless it is "", follows the file's in the id. A part that is excluded is never made.
        """
        return {"": partial(self.read, path)}

    def stem(self, path: Path) -> Path:
        """`path` without the parts that every recording has. Relative to the root, it is the id."""
        return path if path.is_dir() else path.with_name(path.name.removesuffix(".gz")).with_suffix("")

    def sidecars(self, path: Path) -> list[Path]:
        """The files outside the folder `stem(path)` that belong to the recording, and so are not unread."""
        return []

    def recognises(self, root: Path) -> bool:
        """Whether to recommend this reader for `root`."""
        return bool(self.find(root))

    def notes(self, recordings: list[Recording]) -> list[str]:
        """What a reader of the results must know about these recordings."""
        return []


class Generator(Reader):
    """A source of simulated recordings, which needs no folder."""

    def generate(self) -> list[Recording]:
        raise NotImplementedError
