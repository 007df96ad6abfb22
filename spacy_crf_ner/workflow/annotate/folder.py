"""A run's folder: its parts, and in `.state` what is needed to trust them later.

`run.json` says what the run is for. Each part has a receipt, with its checksum and its failures.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...atomic import atomic_output
from ...data.raw import Failure, Part
from ...outputs import check_replaceable, checksum
from ...runtime.errors import InputError

START_AGAIN = "Use a new folder, or pass `force=True` to start again."
_UNUSABLE = (FileNotFoundError, ValueError, TypeError, KeyError)


class RunFolder(NamedTuple):
    path: Path
    suffix: str

    @property
    def failures_path(self) -> Path:
        return self.path / "failures.jsonl"

    def part_path(self, part: Part) -> Path:
        return self.path / f"part-{part.index:05d}.{self.suffix}"

    def check_resumable(self) -> None:
        """The first release kept a list of failures for each part, and no checksum."""
        if any(self.path.glob(".state/failures-*.jsonl")):
            raise InputError(
                f"{self.path}: the first release of spacy-crf-ner began this run, and kept no "
                "checksums, so it cannot be resumed. Use a new folder."
            )

    def read_run(self) -> dict[str, Any] | None:
        """What the folder was begun for, or None if it is free."""
        path = self._state("run.json")
        if path.exists():
            try:
                return dict(json.loads(path.read_bytes()))
            except _UNUSABLE:
                raise InputError(
                    f"{path}: damaged, so this run cannot be resumed. {START_AGAIN}"
                ) from None
        if any(self.path.glob("part-*")) or self.failures_path.exists():
            raise InputError(
                f"{self.path}: it holds parts, but no record of their run. {START_AGAIN}"
            )
        return None

    def check_part_replaceable(self, part: Part, *, force: bool) -> None:
        """For a part that is missing, or whose checksum differs from its receipt's."""
        if self.part_path(part).is_file() and not force:
            raise InputError(
                f"{self.part_path(part)}: it is damaged, or was edited after it was written. "
                "Move it away, or pass `force=True` to write it again."
            )
        check_replaceable(self.part_path(part), force=force)

    def discard_run(self) -> None:
        """Delete the parts that are as a run wrote them, so that another run can begin."""
        check_replaceable(self.path, force=True)
        written = set()
        for receipt in self.path.glob(".state/receipt-*.json"):
            with suppress(*_UNUSABLE):
                written.add(json.loads(receipt.read_bytes())["sha256"])
        parts = sorted(self.path.glob("part-*"))
        for part in parts:
            if part.is_symlink() or not part.is_file() or checksum(part) not in written:
                raise InputError(
                    f"{part}: no run wrote this as it is now, so it will not be deleted, and it "
                    "would be mixed up with the new parts. Move it away, or use a new folder."
                )
        for file in (*parts, self.failures_path, *self.path.glob(".state/receipt-*.json")):
            file.unlink(missing_ok=True)

    def write_run(self, run: dict[str, Any]) -> None:
        with atomic_output(self._state("run.json")) as draft:
            draft.write_text(json.dumps(run, indent=2), "utf-8")

    def write_receipt(self, part: Part, written: Path, failures: list[Failure]) -> None:
        with atomic_output(self._receipt(part)) as draft:
            draft.write_text(json.dumps({"sha256": checksum(written), "failures": failures}))

    def verified_failures(self, part: Part) -> list[Failure] | None:
        """The failures of a part that is byte for byte as it was written, or else None."""
        try:
            recorded, failures = self._read_receipt(part)
            return failures if recorded == checksum(self.part_path(part)) else None
        except _UNUSABLE:
            return None

    def gather_failures(self, parts: list[Part]) -> list[str]:
        """Write failures.jsonl from the receipts of `parts`. Returns the files that it names."""
        files: dict[str, None] = {}
        if not parts:
            self.failures_path.unlink(missing_ok=True)
            return []
        with atomic_output(self.failures_path) as draft, draft.open("wb") as gathered:
            for part in parts:
                for failure in self._read_receipt(part)[1]:
                    gathered.write(f"{json.dumps(failure._asdict())}\n".encode())
                    files[failure.file] = None
        return list(files)

    def remove_drafts(self) -> None:
        """Remove the temporary files that a killed process has left."""
        for pattern in (".part-*.tmp", ".failures.*.tmp", ".state/.*.tmp"):
            for draft in self.path.glob(pattern):
                draft.unlink(missing_ok=True)

    def _read_receipt(self, part: Part) -> tuple[str, list[Failure]]:
        receipt = json.loads(self._receipt(part).read_bytes())
        return receipt["sha256"], [Failure(*failure) for failure in receipt["failures"]]

    def _receipt(self, part: Part) -> Path:
        return self._state(f"receipt-{part.index:05d}.json")

    def _state(self, name: str) -> Path:
        return self.path / ".state" / name
