"""A language model on a named server, with its prompt."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ...data.source import excerpt
from ...languages import blank_pipeline
from ...pipeline.tokenizer_limit import stall_cause
from ...runtime.annotation.entities import entities_of
from ...runtime.errors import InputError
from ..failures import REQUIRE_LABELS
from ..pseudo_labels import READING_VERSION
from .component import FACTORY, LanguageModelRecogniser
from .examples import add_examples
from .options import LanguageModelOptions
from .passages import request_passages
from .prompt import Label, Prompt
from .reply_cache import ReplyCache
from .requester import Requester
from .server import Server, check_base_url, import_openai

_PREFIX = "openai:"
_DEFAULT_CONCURRENCY = 4
# It rejects "PER: a person", which is a label and its description with the wrong separator.
_LABEL = re.compile(r"[^\s=]+|[^\s=:]+( [^\s=:]+)+")
_LOOKUP_BATCH = 1000


class LanguageModel(NamedTuple):
    """It holds no key, which is read from the environment for each request."""

    model: str
    base_url: str
    prompt: Prompt  # It has no labels yet if they are to come from gold data.
    lang: str
    concurrency: int

    @property
    def name(self) -> str:
        return _PREFIX + self.model

    @property
    def labels(self) -> list[str]:
        return [label.name for label in self.prompt.labels]

    @property
    def digest(self) -> str:
        identity = f"{self._request_digest()} {self.lang} {READING_VERSION}"
        return sha256(identity.encode()).hexdigest()

    def with_gold(
        self,
        train: Sequence[Doc],
        held_out: Sequence[Doc],
        *,
        spans_key: str | None = None,
        renamed: Mapping[str, str] | None = None,
    ) -> "LanguageModel":
        """Take examples from `train`, and the gold's labels if none were given.

        No example shares text with `held_out`, the Docs that a score will be taken from.
        `renamed` gives the gold's name for a label, where that differs.
        """
        prompt = self.prompt
        if not prompt.labels:
            names = {s.label_ for doc in (*train, *held_out) for s in entities_of(doc, spans_key)}
            prompt = Prompt(tuple(map(Label, sorted(names))))
        texts = (doc.text for doc in held_out)
        return self._replace(
            prompt=add_examples(
                prompt, train, spans_key=spans_key, held_out=texts, renamed=renamed or {}
            )
        )

    def log_estimate(self, texts: Iterable[str], log: Callable[[str], None]) -> None:
        """Say how much labelling `texts` would send to the server. This sends nothing."""
        self._check_labels()
        nlp, cache = blank_pipeline(self.lang), self._cache()
        # The others fail before they are sent.
        texts = (t for t in texts if len(t) <= nlp.max_length and not stall_cause(nlp.tokenizer, t))
        passages = (passage.text for text in texts for passage in request_passages(nlp(text)))
        seen: set[int] = set()
        requests = tokens = 0
        for batch in minibatch(passages, _LOOKUP_BATCH):
            new = {text for text in batch if hash(text) not in seen}
            seen.update(map(hash, new))
            unanswered = new - cache.get(new).keys()
            requests += len(unanswered)
            tokens += sum(map(self.prompt.estimate_tokens, unanswered))
        log(f"Labels to find: {', '.join(self.labels)}")
        log(
            f"To send to {self.model} at {self.base_url}: {requests:,} requests, about {tokens:,} "
            f"input tokens. Already answered: {len(seen) - requests:,}."
        )
        names = sum(len(label.names) for label in self.prompt.labels)
        if self.prompt.examples or names:
            log(
                f"Each request holds examples from the annotated data: {len(self.prompt.examples)} "
                f"passages and {names} single names."
            )
        log(f"The replies quote your text, and are kept in {cache.path}")

    def tokens_a_second(self) -> float:
        """The server's speed so far, with concurrent requests. 0 if it has not been asked yet."""
        return self._cache().tokens_a_second() if self.labels else 0.0

    def load(self) -> Language:
        self._check_labels()
        nlp = blank_pipeline(self.lang)
        recogniser = nlp.add_pipe(FACTORY)
        assert isinstance(recogniser, LanguageModelRecogniser)
        server = Server(self.base_url, self.model, self.prompt)
        recogniser.labels = tuple(self.labels)
        recogniser.requester = Requester(server, self._cache(), self.prompt, self.concurrency)
        nlp.add_pipe(REQUIRE_LABELS)
        return nlp

    def _check_labels(self) -> None:
        if not self.labels:
            raise InputError(
                f'{self.name}: say what it should find, as in `labels=["PER", "DRUG"]`.'
            )

    def _request_digest(self) -> str:
        """Of all that a request holds besides its passage."""
        request = [self.base_url, self.model, self.prompt.request("")]
        return sha256(json.dumps(request).encode()).hexdigest()

    def _cache(self) -> ReplyCache:
        return ReplyCache(self._request_digest())


def find_language_model(
    name: str | Path, lang: str, options: LanguageModelOptions | None
) -> LanguageModel | None:
    """None unless `name` is openai:MODEL. For any other teacher, `options` must be empty."""
    options = options or LanguageModelOptions()
    if not str(name).startswith(_PREFIX):
        if given := options.given():
            raise InputError(
                f"`{given[0]}=...` is for a teacher that is a language model, named {_PREFIX}MODEL."
            )
        return None
    if not (model := str(name).removeprefix(_PREFIX)):
        raise InputError(f"{name}: add the model's name on the server, as in {_PREFIX}qwen3:8b.")
    base_url = check_base_url(options.base_url)
    concurrency = _DEFAULT_CONCURRENCY if options.concurrency is None else options.concurrency
    if concurrency < 1:
        raise InputError("`concurrency=...` must be at least 1.")
    import_openai()
    return LanguageModel(model, base_url, Prompt(_labels(options.labels or ())), lang, concurrency)


def _labels(labels: Sequence[str] | Mapping[str, str]) -> tuple[Label, ...]:
    if isinstance(labels, str):
        raise InputError(f'`labels=...` takes a list, such as ["PER"], not {labels!r}.')
    described = labels if isinstance(labels, Mapping) else dict.fromkeys(labels, "")
    for name in described:
        if name == "O" or not _LABEL.fullmatch(name):
            raise InputError(
                f"{excerpt(name)} cannot be a label. Give names, and any descriptions, as in "
                '`labels={"PER": "people", "DRUG": "medicines"}`.'
            )
    # Sorted, so that the same labels in another order find the same cached replies.
    return tuple(Label(name, described[name] or "") for name in sorted(described))
