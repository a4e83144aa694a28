"""Listen on an address, and run the app there."""

import re
import secrets
import socket
from functools import partial
from ipaddress import ip_address
from typing import Any

import uvicorn

from unmurk.errors import UnmurkError, UsageError
from unmurk.settings import Settings
from unmurk.web.app import create_app
from unmurk.web.guard import is_loopback
from unmurk.web.limits import Limits
from unmurk.web.stalls import ImpatientProtocol


class Server(uvicorn.Server):
    """It is bound once it is made, so `url` can be given out before `run` is called."""

    def __init__(self, host: str, port: int, token: str | None, settings: Settings, limits: Limits) -> None:
        if token and not re.fullmatch(r"[\w.~-]{8,}", token, re.ASCII):
            raise UsageError("cannot use that token", "use 8 or more letters, digits and . _ ~ -")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self.socket = socket.create_server((host, port), family=family)
        except OSError as error:
            raise UnmurkError(f"cannot listen on {host}, port {port}", f"{error.strerror}; see --port") from error
        # asyncio sets this only on sockets that it made. Without it, each small answer waits 40 ms for an ACK.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = self.socket.getsockname()[:2]
        token = token_for(address, token)
        name = f"[{address}]" if ":" in address else address
        if ip_address(address).is_unspecified:
            name = socket.gethostname()
        self.url = f"http://{name}:{port}/" + (f"?token={token}" if token else "")
        app = create_app(settings, limits, token)
        protocol: Any = partial(ImpatientProtocol, limits)
        # No access log: the first address that a browser asks for holds the token.
        config = uvicorn.Config(
            app, http=protocol, ws="none", log_level="warning", access_log=False, timeout_graceful_shutdown=3
        )
        super().__init__(config)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run([self.socket])


def token_for(address: str, given: str | None) -> str | None:
    """Any address but loopback needs a token, so one is made if none was given."""
    return given or (None if is_loopback(address) else secrets.token_urlsafe(24))
