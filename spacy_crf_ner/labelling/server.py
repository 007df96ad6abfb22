"""The page's files and its JSON interface, on a loopback port."""

import gc
import json
import secrets
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import PurePath

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from ..runtime.errors import InputError
from .guard import Guard
from .session import ConflictError, Json, Session

# Not from `mimetypes`, which takes a wrong one for .js from some Windows registries.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_SWITCH_SECONDS = 0.0005


@contextmanager
def serve(session: Session, port: int, train_command: Callable[[], str]) -> Iterator[str]:
    """Serve the page from a thread, and yield its address. Port 0 takes any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {error.strerror}. Pass another `port=...`, or none."
        ) from None
    # Otherwise each response's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    app = Starlette(routes=[Mount(f"/{token}", routes=_Api(session, train_command).routes())])
    config = uvicorn.Config(
        Guard(app, token, port),
        log_config=None,
        access_log=False,  # It would print the token.
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener, _short_pauses():
        thread.start()
        try:
            yield f"http://127.0.0.1:{port}/{token}/"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _short_pauses() -> Iterator[None]:
    """Keep the interpreter from holding up a request."""
    # A full garbage collection of all that spaCy and torch have imported takes 200 ms.
    gc.freeze()
    # While another thread computes, each system call of a request waits this long for the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        gc.unfreeze()


class _Api:
    """Each method takes a request's fields. Every reply also holds the session's state."""

    def __init__(self, session: Session, train_command: Callable[[], str]) -> None:
        self._session, self._train_command = session, train_command

    def routes(self) -> list[Route]:
        routes = [
            Route(f"/api/{handler.__name__}", self._endpoint(handler), methods=[method])
            for method, handlers in {
                "GET": (self.state, self.passage, self.search),
                "POST": (self.answer, self.label, self.stop),
            }.items()
            for handler in handlers
        ]
        for file in files(__package__).joinpath("page").iterdir():
            if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
                path = "/" if file.name == "index.html" else f"/{file.name}"
                routes.append(Route(path, Response(file.read_bytes(), media_type=media_type)))
        return routes

    def state(self, _: Json) -> Json:
        return {}

    def passage(self, fields: Json) -> Json:
        """The one with this key, or else the next one."""
        if "key" in fields and self._session.ready.is_set():
            return {"passage": self._session.passage(fields["key"])}
        return {"passage": self._session.next_passage()}

    def search(self, fields: Json) -> Json:
        offset = fields.get("offset", "")
        return self._session.search(
            fields.get("query", ""),
            fields.get("label", ""),
            everywhere=fields.get("scope") == "corpus" and self._session.ready.is_set(),
            offset=int(offset) if offset.isdecimal() and len(offset) < 10 else 0,
        )

    def answer(self, fields: Json) -> Json:
        self._session.answer(fields)
        return {"passage": self._session.next_passage()}

    def label(self, fields: Json) -> Json:
        return {"name": self._session.add_label(fields.get("name"))}

    def stop(self, _: Json) -> Json:
        self._session.finished.set()
        return {}

    def _endpoint(
        self, handler: Callable[[Json], Json]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            body = await request.body() if request.method == "POST" else None
            # In a thread, since saving waits for the disk.
            status, reply = await run_in_threadpool(self._call, handler, request, body)
            return Response(json.dumps(reply), status, media_type="application/json")

        return endpoint

    def _call(
        self, handler: Callable[[Json], Json], request: Request, body: bytes | None
    ) -> tuple[int, Json]:
        try:
            reply = handler(dict(request.query_params) if body is None else _parse(body))
            return 200, {
                **reply,
                "state": {**self._session.state(), "train": self._train_command()},
            }
        except ConflictError as conflict:
            stored = self._session.passage(conflict.args[0])
            return 409, {"error": "This passage has another answer.", "passage": stored}
        except InputError as error:
            return 400, {"error": str(error)}
        except OSError as error:
            path = error.filename or self._session.settings.output
            return 503, {"error": f"{path}: {error.strerror or error}."}


def _parse(body: bytes) -> Json:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError("The request is not a JSON object.")
    return fields
