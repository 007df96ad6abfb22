"""Running a pipeline on a stream of any length in constant memory. A bad text fails alone."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Generic, TypeVar

from spacy.language import Language

from ...data.raw import Failure, Record
from ...pipeline.inference import batched
from ...pipeline.tokenizer_limit import stall_cause
from ...runtime.errors import InputError
from ...teachers import is_language_model
from ...teachers.failures import TeacherUnavailableError, UnlabelledTextError

# Inside a memory zone the tokenizer caches nothing, and is several times slower on words that it
# does not know. So the vocabulary may first take in this many strings, the commonest among them.
_NEW_STRINGS = 50_000
_PLAIN_TEXT = "Ada Brook moved to Lyon."
Result = TypeVar("Result")


class BoundedVocab:
    def __init__(self, nlp: Language) -> None:
        self._nlp = nlp
        self._string_limit = len(nlp.vocab.strings) + _NEW_STRINGS

    def zone(self) -> AbstractContextManager[object]:
        """A Doc that is made inside must not be used outside: its strings may be gone."""
        full = len(self._nlp.vocab.strings) > self._string_limit
        return self._nlp.memory_zone() if full else nullcontext()


class StreamRunner(Generic[Result]):
    def __init__(self, nlp: Language) -> None:
        self.nlp = nlp
        self._vocab = BoundedVocab(nlp)

    def run(
        self, items: Iterable[Record | Failure], process: Callable[[list[Record]], list[Result]]
    ) -> Iterator[Result | Failure]:
        """`process` must return nothing that holds a Doc: its strings may be gone by then."""
        checked = map(self._checked, items)
        sized = ((item, len(item.text) if isinstance(item, Record) else 100) for item in checked)
        for batch in batched(sized):
            yield from (item for item in batch if isinstance(item, Failure))
            results = self._process([item for item in batch if isinstance(item, Record)], process)
            if results and all(isinstance(result, Failure) for result in results):
                self._check_pipeline()
            yield from results

    def _checked(self, item: Record | Failure) -> Record | Failure:
        if isinstance(item, Failure):
            return item
        if len(item.text) > self.nlp.max_length:
            return item.failure(_too_long(item, self.nlp.max_length))
        if cause := stall_cause(self.nlp.tokenizer, item.text):
            return item.failure(cause)
        return item

    def _check_pipeline(self) -> None:
        """A broken machine must stop the run, not pass for a corpus of bad records."""
        if is_language_model(self.nlp):  # It checks its server itself.
            return
        try:
            list(self.nlp.pipe([_PLAIN_TEXT]))
        except Exception as error:
            raise InputError(
                f"the pipeline fails even on a plain sentence, so the input is not at fault: "
                f"{_describe(error)}. Fix this, and run the same command again."
            ) from None

    def _process(
        self, records: list[Record], process: Callable[[list[Record]], list[Result]]
    ) -> list[Result | Failure]:
        with self._vocab.zone():
            # Caught inside the zone, which an exception would leave open.
            try:
                return list(process(records)) if records else []
            except Exception as error:  # Any component may raise anything on a text.
                cause, must_stop = _describe(error), isinstance(error, TeacherUnavailableError)
        if must_stop:
            raise TeacherUnavailableError(cause)
        if len(records) == 1:
            return [records[0].failure(cause)]
        middle = len(records) // 2
        return self._process(records[:middle], process) + self._process(records[middle:], process)


def _too_long(record: Record, max_length: int) -> str:
    is_whole_file = record.fields.get("id") == record.file
    advice = (
        'If it is a document a line, pass `document_per="line"`.' if is_whole_file else "Split it."
    )
    return (
        f"this text has {len(record.text):,} characters, and the pipeline's max_length is "
        f"{max_length:,}. {advice}"
    )


def _describe(error: Exception) -> str:
    if isinstance(error, TeacherUnavailableError | UnlabelledTextError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
