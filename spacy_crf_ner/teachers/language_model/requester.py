"""The replies for many passages: from the cache, or else a few at a time from the server."""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ...progress import track
from ..failures import TeacherUnavailableError, UnlabelledTextError
from ..plain_text import Passage
from .prompt import Prompt, Quote, Reply
from .reply_cache import ReplyCache
from .server import Server

# After this many malformed or cut-off replies and no good one, more would only waste money.
_MAX_FIRST_FAILURES = 20


class Requester:
    def __init__(self, server: Server, cache: ReplyCache, prompt: Prompt, concurrency: int) -> None:
        self._server, self._cache, self._prompt = server, cache, prompt
        self._concurrency = concurrency
        self._lock = threading.Lock()
        self._last_reply_time = 0.0
        # An error or an unusable reply may not recur, so it is remembered for this run only.
        self._errors: dict[str, str] = {}
        self._unusable_replies = 0
        self._has_valid_reply = False

    def quotes(self, passages: Iterable[Passage]) -> dict[str, list[Quote] | str]:
        """For each passage's text: what the model quoted, or the cause of its failure."""
        by_text = {passage.text: passage for passage in passages}
        cached = self._cache.get(by_text)
        self._has_valid_reply |= bool(cached)
        results: dict[str, list[Quote] | str] = {
            text: self._prompt.parse(reply) for text, reply in cached.items()
        }
        results |= {text: self._errors[text] for text in by_text if text in self._errors}
        if missing := [passage for text, passage in by_text.items() if text not in results]:
            results |= self._request_all(missing)
        return results

    def _request_all(self, passages: list[Passage]) -> dict[str, list[Quote] | str]:
        self._last_reply_time = time.perf_counter()
        results, stopped = {}, threading.Event()
        request = partial(self._request, stopped=stopped)
        if not self._server.has_answered:  # Alone, so that a wrong key or model costs one request.
            results[passages[0].text] = request(passages[0])
            passages = passages[1:]
        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                replies = zip(passages, pool.map(request, passages), strict=True)
                for passage, result in track(replies, "This batch", "requests", len(passages)):
                    results[passage.text] = result
            finally:
                stopped.set()  # After Ctrl-C too. Requests in progress finish, and are cached.
        return results

    def _request(self, passage: Passage, stopped: threading.Event) -> list[Quote] | str:
        if stopped.is_set():
            return "the run was stopped."
        try:
            return self._store(passage, self._server.complete(passage.text))
        except UnlabelledTextError as error:
            return self._errors.setdefault(passage.text, str(error))
        except Exception:
            stopped.set()
            raise

    def _store(self, passage: Passage, reply: Reply) -> list[Quote]:
        """Raise `UnlabelledTextError` for a reply that cannot be used, and do not cache it."""
        with self._lock:
            # Time since the last reply, so that the times of concurrent requests can be added.
            before, self._last_reply_time = self._last_reply_time, time.perf_counter()
            seconds = self._last_reply_time - before
            try:
                quotes = self._prompt.parse(reply)
            except UnlabelledTextError as error:
                self._unusable_replies += 1
                if not self._has_valid_reply and self._unusable_replies >= _MAX_FIRST_FAILURES:
                    raise TeacherUnavailableError(
                        f"none of the first {_MAX_FIRST_FAILURES} replies can be used. In the "
                        f"last, {error} Use a model and a server that support structured output."
                    ) from None
                raise
            self._has_valid_reply = True
            self._cache.put(passage.text, reply, tokens=len(passage.words), seconds=seconds)
        return quotes
