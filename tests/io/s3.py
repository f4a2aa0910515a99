"""An S3 server on loopback that records its requests, and fails those that it is told to."""

import threading
from contextlib import contextmanager
from typing import NamedTuple

from moto.server import create_backend_app
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

CODES = {403: "AccessDenied", 503: "ServiceUnavailable"}


class Call(NamedTuple):
    method: str
    path: str
    query: dict
    is_copy: bool
    n_bytes: int = 0
    """Of an object that was fetched."""

    @property
    def subject(self):
        """The key, or the prefix that is listed."""
        return self.path.partition("/")[2] or self.query.get("prefix", "")


class Server:
    def __init__(self):
        self._moto = create_backend_app("s3")
        self._lock = threading.Lock()
        self.calls, self.fault = [], lambda call: None

    @Request.application
    def __call__(self, request):
        is_copy = "x-amz-copy-source" in request.headers
        call = Call(request.method, request.path.strip("/"), request.args.to_dict(), is_copy)
        with self._lock:
            if status := self.fault(call):
                request.get_data()
                error = f"<Error><Code>{CODES[status]}</Code><Message>{CODES[status]}</Message>"
                response = Response(error + "</Error>", status)
            else:
                response = Response.from_app(self._moto, request.environ, buffered=True)
            is_fetch = call.method == "GET" and "/" in call.path and not status
            self.calls.append(call._replace(n_bytes=is_fetch * len(response.get_data())))
        return response

    @property
    def fetched(self):
        return sum(call.n_bytes for call in self.calls)


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def running():
    server = Server()
    http = make_server("127.0.0.1", 0, server, threaded=True, request_handler=_Quiet)
    server.url = f"http://127.0.0.1:{http.port}"
    server.options = {
        "key": "made-up",
        "secret": "made-up",
        "endpoint_url": server.url,
        "client_kwargs": {"region_name": "us-east-1"},
        "config_kwargs": {"retries": {"total_max_attempts": 1}},
    }
    threading.Thread(target=http.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        http.shutdown()
