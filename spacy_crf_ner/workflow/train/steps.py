"""The models that a run has finished, kept so that the same command can resume."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from ...outputs import checksum, output_entries, remove_written


class Steps:
    """A folder for each model, with its input files and, once it is trained, `model`.

    A step here is a whole training. The setting `steps` counts the updates within one.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._in_use: set[Path] = set()

    def add(self, files: dict[str, bytes], *settings: object) -> Path:
        """The step's name is a digest of the files, the settings and the code, so none is stale."""
        digests = {name: sha256(content).hexdigest() for name, content in files.items()}
        key = repr((source_digest(), digests, settings))
        step = self.path / sha256(key.encode()).hexdigest()[:16]
        with output_entries(step, force=True) as draft:
            for name, content in files.items():
                (draft / name).write_bytes(content)
        self._in_use.add(step)
        return step

    def remove_unused(self, keep: Iterable[Path]) -> None:
        for step in set(self.path.iterdir()) - self._in_use - set(keep):
            remove_written(step)


@cache
def source_digest(package: Path = Path(__file__).parents[2]) -> str:
    """A digest of this package's source and its libraries' versions."""
    sources = sorted(file for file in package.rglob("*") if file.suffix in (".py", ".jinja"))
    libraries = map(version, ("spacy", "thinc", "torch"))
    return sha256(" ".join([*map(checksum, sources), *libraries]).encode()).hexdigest()
