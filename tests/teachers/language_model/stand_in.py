"""A chat completions server on loopback. It knows the toy corpus's names, and fails on request."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests import toy

NAMES = {**dict.fromkeys(toy.PEOPLE, "PER"), **dict.fromkeys(toy.PLACES, "LOC")}


class Request(NamedTuple):
    body: dict
    headers: dict
    time: float

    @property
    def text(self):
        return json.loads(self.body["messages"][-1]["content"])["text"]


class Response(NamedTuple):
    body: object
    status: int = 200
    headers: tuple = ()


def completion(content, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return Response({"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})


def quoting(*pairs):
    entities = [{"text": text, "label": label} for text, label in pairs]
    return completion(json.dumps({"entities": entities}))


def error(status, message="no", headers=(("retry-after-ms", "1"),), **fields):
    return Response({"error": {"message": message, **fields}}, status, headers)


def correct(request):
    return quoting(*((name, NAMES[name]) for name in re.findall("|".join(NAMES), request.text)))


# A text that has one of these words gets that response.
FAULTS = {
    "invented": quoting(("Lyon", "LOC"), ("Atlantis", "LOC")),
    "refused": completion(None, refusal="I cannot help with that."),
    "filtered": completion('{"entities": []}', "content_filter"),
    "truncated": completion('{"entities": []}', "length"),
    "chatty": completion("Sure! There are no entities."),
    "misshapen": completion('{"entities": {}}'),
    "mislabelled": quoting(("Lyon", "CITY")),
    "oversized": error(400, "too many tokens"),
    "crashing": error(500),
    "garbled": Response(["not", "a", "completion"]),
}


def correct_or_faulty(request):
    return next((FAULTS[word] for word in FAULTS if word in request.text), correct(request))


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.respond = [], correct_or_faulty

    @property
    def texts(self):
        return [request.text for request in self.requests]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(request := Request(body, headers, time.monotonic()))
        response = self.server.respond(request)
        content = json.dumps(response.body).encode()
        self.send_response(response.status)
        fixed = ("content-type", "application/json"), ("content-length", len(content))
        for header in (*fixed, *response.headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
