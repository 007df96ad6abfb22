"""Every usable reply on disk, keyed by its passage, so that no passage is paid for twice."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path

from ..failures import TeacherUnavailableError
from .prompt import Reply

_SCHEMA = """CREATE TABLE IF NOT EXISTS replies
    (passage BLOB PRIMARY KEY, reply TEXT, tokens INTEGER, seconds REAL)"""
_LOCK_TIMEOUT_SECONDS = 60


class ReplyCache:
    """One SQLite file for each server, model and prompt. Threads and processes may share it."""

    def __init__(self, digest: str) -> None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
        self.path = home / "spacy-crf-ner" / "replies" / f"{digest[:16]}.sqlite"

    def get(self, passages: Iterable[str]) -> dict[str, Reply]:
        """The replies to those of `passages` that have one."""
        query = "SELECT reply FROM replies WHERE passage = ?"
        with self._open() as database:
            rows = {text: database.execute(query, [_key(text)]).fetchone() for text in passages}
        return {text: Reply(*json.loads(row[0])) for text, row in rows.items() if row}

    def put(self, passage: str, reply: Reply, *, tokens: int, seconds: float) -> None:
        row = _key(passage), json.dumps(reply), tokens, seconds
        with self._open() as database:
            database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)", row)

    def tokens_a_second(self) -> float:
        """The speed at which the replies came from the server, in this run or an earlier one."""
        with self._open() as database:
            query = "SELECT SUM(tokens) / SUM(seconds) FROM replies"
            return database.execute(query).fetchone()[0] or 0.0

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            # Replies quote the user's text. SQLite gives its journal the mode of the database.
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(0o600)
            with closing(sqlite3.connect(self.path, _LOCK_TIMEOUT_SECONDS)) as database, database:
                database.execute(_SCHEMA)
                yield database
        except (OSError, sqlite3.Error) as error:
            raise TeacherUnavailableError(
                f"{self.path}: cannot keep the model's replies here: {error}. Delete the file if "
                "it is damaged, or set XDG_CACHE_HOME to another folder."
            ) from None


def _key(passage: str) -> bytes:
    return sha256(passage.encode()).digest()
