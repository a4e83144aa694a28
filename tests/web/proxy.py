"""A proxy on loopback that puts faults between a browser and the server."""

import re
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy(ThreadingHTTPServer):
    """Passes requests on to `port`. Another server's port there is, to the page, a restart."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.url = port, f"http://127.0.0.1:{self.server_port}/"
        self.asked, self.faults = [], []

    def count(self, pattern):
        return sum(bool(re.search(pattern, request)) for request in self.asked)

    @contextmanager
    def fault(self, kind, pattern=""):
        """For requests such as "POST /uploads" that match: "drop" the connection, "cut" the answer off halfway,
        "hold" the request until the fault ends, or answer with a status."""
        self.faults.append(fault := (kind, pattern, threading.Event()))
        try:
            yield
        finally:
            self.faults.remove(fault)
            fault[2].set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body, request = self.rfile.read(int(self.headers.get("Content-Length", 0))), f"{self.command} {self.path}"
        kind, _, ended = next((each for each in self.server.faults[:] if re.search(each[1], request)), [None] * 3)
        self.server.asked.append(request)
        if kind == "hold":
            ended.wait()
        with suppress(ConnectionError):
            if isinstance(kind, int):
                self.send_error(kind)
            elif kind != "drop":
                self._pass_on(body, is_cut=kind == "cut")

    do_POST = do_DELETE = do_GET

    def _pass_on(self, body, is_cut):
        connection = HTTPConnection("127.0.0.1", self.server.port)
        connection.request(self.command, self.path, body, dict(self.headers))
        answer = connection.getresponse()
        content = answer.read()
        connection.close()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if is_cut else content)

    def log_message(self, *arguments):
        pass


@contextmanager
def proxy_to(port):
    with Proxy(port) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
