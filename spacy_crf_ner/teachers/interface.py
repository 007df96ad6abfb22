"""What every teacher offers."""

from collections.abc import Hashable
from typing import Protocol

from spacy.language import Language


class Teacher(Hashable, Protocol):
    """Something that labels text, not yet loaded.

    It is a small value that pickles, so it can be sent to a worker, which loads it once. Finding
    one (`find_teacher`) is cheap, and reads no weights.

    To add a kind of teacher, implement this protocol and give it a branch in `find_teacher`.
    """

    @property
    def name(self) -> str:
        """For messages: an absolute path, or the name that the user gave."""

    @property
    def digest(self) -> str:
        """Changes with anything that could change the predictions. Stored ones are keyed by it."""

    def load(self) -> Language:
        """Return a spaCy pipeline that labels text, or raise `InputError` with the cause.

        The pipeline must keep to these rules:

        - `doc.text` is the text that it was given, and the entities are in `doc.ents` or a span
          group (see `entity_reader.py`).
        - A component that finds entities declares so in `assigns`, and lists them in `labels` if
          it knows them.
        - It reads past markup, and reads the prose inside markup as passages of their own.
          `plain_text.py` gives both.
        - If it has probabilities, `doc.user_data[UNCERTAINTY_KEY]` lists `(start, end, p)`: the
          probability `p` that the tags of those characters are wrong. Text with a high `p` is not
          learned from, so 1.0 over a whole text says that the text is unknown, not that it is O.
        - An exception fails only the text that caused it, unless a plain sentence fails too.
          `failures.py` has the means to leave a part of a text unlabelled, or to stop the run.
        """
