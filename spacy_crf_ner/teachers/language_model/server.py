"""One request to the server that the user named, and what each kind of error means for the run."""

import ipaddress
import os
import re
import time
from typing import Any
from urllib.parse import urlsplit

from ...runtime.errors import InputError
from ..failures import TeacherUnavailableError, UnlabelledTextError
from .prompt import Prompt, Reply

_KEY_VARIABLE = "OPENAI_API_KEY"
# The token limit ends a small model's endless repetition.
_SAMPLING = {"temperature": 0, "max_tokens": 2048}
# Until the server has answered once, a failure is more likely a wrong address than a passing fault.
_FIRST_RETRIES, _RETRIES = 2, 5
_MAX_PAUSE_SECONDS = 120  # The client itself waits no longer than this.
_PLAIN_TEXT = "Ada Brook moved to Lyon."
_HOW_TO_RESUME = "The replies so far are kept: run the same command again to go on."
_MAX_MESSAGE_CHARACTERS = 300


def check_base_url(base_url: str | None) -> str:
    """The address without a final slash. No message repeats it, since it may hold a password."""
    example = "such as http://localhost:11434/v1 for Ollama"
    if not base_url:
        raise InputError(
            "a language model is sent your text, so there is no default server. Name one with "
            f"`base_url=...`, {example}."
        )
    try:
        url = urlsplit(base_url)
        is_valid = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in base_url or not base_url.isprintable():
        raise InputError(f"`base_url=...` must be an http or https address, {example}.")
    if "@" in url.netloc or url.query or url.fragment:
        raise InputError(
            f"`base_url=...` takes no user name, password or query. Put a key in {_KEY_VARIABLE}."
        )
    return base_url.rstrip("/")


def import_openai() -> Any:
    try:
        import openai
    except ImportError:
        raise InputError('a language model needs: pip install "spacy-crf-ner[llm]"') from None
    return openai


class _RequestError(Exception):
    """The fault may be in this one passage, or in the server."""

    def __init__(self, cause: str, *, is_server_error: bool) -> None:
        super().__init__(cause)
        self.is_server_error = is_server_error


class Server:
    def __init__(self, base_url: str, model: str, prompt: Prompt) -> None:
        self._base_url, self._model, self._prompt = base_url, model, prompt
        self._openai = import_openai()
        self._paused_until = 0.0
        # No redirect or proxy may show the text to another host. A proxy cannot read https.
        http_client = self._openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=urlsplit(base_url).scheme == "https" and not _is_loopback(base_url),
            event_hooks={"request": [self._wait_for_pause], "response": [self._note_rate_limit]},
        )
        self._client = self._openai.OpenAI(base_url=base_url, api_key="-", http_client=http_client)
        self._sampling = dict(_SAMPLING)
        self.has_answered = False

    def complete(self, passage: str) -> Reply:
        """Raise `UnlabelledTextError` if the passage is at fault, or `TeacherUnavailableError`."""
        try:
            return self._request(passage)
        except _RequestError as error:
            if error.is_server_error or not self.has_answered:
                self._check_plain_text()
            raise UnlabelledTextError(f"the server failed on this text: {error}") from None

    def _check_plain_text(self) -> None:
        try:
            self._request(_PLAIN_TEXT)
        except _RequestError as error:
            raise self._stop(f'"{self._model}" fails even on a plain sentence: {error}') from None

    def _note_rate_limit(self, response: Any) -> None:
        """The client waits only with the request that hit the limit. This holds back the others."""
        if response.status_code == 429:
            seconds = response.headers.get("retry-after", "")
            if re.fullmatch(r"\d+(\.\d+)?", seconds) and float(seconds) <= _MAX_PAUSE_SECONDS:
                self._paused_until = max(self._paused_until, time.monotonic() + float(seconds))

    def _wait_for_pause(self, request: Any) -> None:
        while (seconds := self._paused_until - time.monotonic()) > 0:
            time.sleep(seconds)

    def _request(self, passage: str, *, is_reachable: bool = False) -> Reply:
        is_reachable |= self.has_answered
        client = self._client.with_options(
            api_key=_api_key() or "none",  # The client needs one, and a local server ignores it.
            max_retries=_RETRIES if is_reachable else _FIRST_RETRIES,
        )
        sampling = self._sampling
        try:
            request = self._prompt.request(passage)
            completion = client.chat.completions.create(model=self._model, **request, **sampling)
            choice = completion.choices[0]
            reason = "refusal" if choice.message.refusal else choice.finish_reason
            reply = Reply(str(choice.message.content or ""), str(reason))
        except self._openai.APIStatusError as error:
            if error.status_code == 400 and error.param in sampling:
                # Reasoning models reject these settings, and name the one at fault.
                self._sampling = {k: value for k, value in sampling.items() if k != error.param}
                return self._request(passage)
            if error.status_code == 429 and error.code != "insufficient_quota" and not is_reachable:
                return self._request(passage, is_reachable=True)
            raise self._status_error(error) from None
        except self._openai.APIConnectionError as error:
            cause = _printable(str(error.__cause__ or error))
            raise self._stop(f"no answer from the server ({cause}). Is it running?") from None
        except (self._openai.APIError, AttributeError, LookupError, TypeError, ValueError):
            # The client does not validate a response, which may be any page or any JSON.
            cause = "the response is not a chat completion."
            raise _RequestError(cause, is_server_error=True) from None
        self.has_answered = True
        return reply

    def _status_error(self, error: Any) -> Exception:
        status = error.status_code
        if status == 401:  # Its message may quote a part of the key.
            if _api_key():
                return self._stop(f"the server does not accept the key in {_KEY_VARIABLE}.")
            return self._stop(f"the server needs a key. Put it in the variable {_KEY_VARIABLE}.")
        if 300 <= status < 400:
            target = _printable(error.response.headers.get("location", "another address"))
            return self._stop(
                f"the server redirects to {target}, and no text is sent to an address that you "
                "have not named. If you trust it, change `base_url=...`."
            )
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        cause = f"HTTP {status}, {_printable(str(body or 'with no message'))}."
        if status == 404:
            return self._stop(
                f'the server has no model "{self._model}", or the address is wrong (most end in '
                f"/v1): {cause}"
            )
        if status == 402 or (status == 403 and not self.has_answered):
            return self._stop(f'the server denies access to "{self._model}": {cause}')
        if status == 429:
            return self._stop(
                f"the rate limit or quota is still exceeded after several retries: {cause} "
                "Wait, or lower `concurrency=...`."
            )
        # Only a refused input is known to leave the server working for other passages.
        return _RequestError(cause, is_server_error=status not in (400, 413, 422))

    def _stop(self, cause: str) -> TeacherUnavailableError:
        resume = f" {_HOW_TO_RESUME}" if self.has_answered else ""
        return TeacherUnavailableError(f"{self._base_url}: {cause}{resume}")


def _api_key() -> str:
    key = os.environ.get(_KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):  # The HTTP library's error would quote it.
        raise TeacherUnavailableError(f"{_KEY_VARIABLE} has a character that no key can have.")
    return key


def _printable(message: str) -> str:
    """A server's own words on one short line, without the key or control characters."""
    if key := _api_key():
        message = message.replace(key, "[key]")
    line = "".join(filter(str.isprintable, " ".join(message.split())))
    return line[:_MAX_MESSAGE_CHARACTERS].rstrip(".")


def _is_loopback(base_url: str) -> bool:
    host = urlsplit(base_url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
