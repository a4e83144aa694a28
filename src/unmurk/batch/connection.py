"""Join a Ray cluster, or start a private one. Ray reads its settings when it is imported, so import it after this."""

import logging
import os
import secrets
import site
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from unmurk.engine.cores import usable_cores
from unmurk.errors import UnmurkError, UsageError, needs_extra

CONNECT_SECONDS = 5


def check_address(address: str) -> None:
    """Refuse an address where no cluster answers. Ray itself would go on trying for minutes."""
    if address in ("local", "auto"):
        return
    if "://" in address:
        raise UsageError(f"cannot use --ray {address}", "run on a node of the cluster, with HOST:PORT or auto")
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise UsageError(f"cannot use --ray {address}", "give HOST:PORT, auto or local")
    try:
        with socket.create_connection((host, port), CONNECT_SECONDS) as link:
            if not os.environ.get("RAY_USE_TLS") and not _speaks_grpc(link):
                raise OSError("something else answers there; the head's port is 6379 by default")
    except OSError as error:
        raise UnmurkError(f"cannot reach a Ray cluster at {address}", error.strerror or str(error)) from error


def _speaks_grpc(link: socket.socket) -> bool:
    """Whether HTTP/2's greeting is answered with a SETTINGS frame, which has type 4."""
    link.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
    return link.recv(4)[3:] == b"\x04"


@contextmanager
def connected(address: str) -> Iterator[dict[str, str]]:
    """Be the driver of the cluster at `address`. Yields the environment variables that its actors must set."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        # Despite its name, this is Ray's switch on every system for listening on the loopback address alone.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # The token keeps out other users of this machine.
        os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with needs_extra("ray"):
        import ray
        import ray.data
    # Ray Data's own log files keep what the terminal is spared.
    for handler in logging.getLogger("ray.data").handlers:
        if handler.name == "console":
            handler.setLevel(logging.CRITICAL)
    quiet: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
    with ExitStack() as held:
        try:
            if address == "local":
                with home_for_ray(Path(held.enter_context(TemporaryDirectory(prefix="unmurk-")))) as environment:
                    ray.init(address, num_cpus=usable_cores(), include_dashboard=False, **quiet)
            else:
                environment = {}
                ray.init(address, **quiet)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise UnmurkError(f"cannot use the Ray cluster at {address}", " ".join(str(error).split())) from error
        # Ray prints dead workers' tracebacks where the JSON lines go, up to its very end. Its logs have them too.
        held.enter_context(redirect_stdout(held.enter_context(Path(os.devnull).open("w"))))
        held.callback(ray.shutdown)
        yield environment


@contextmanager
def home_for_ray(folder: Path) -> Iterator[dict[str, str]]:
    """Give the processes that start meanwhile `folder` as their home. Yields the variable that undoes this.

    Even with usage reporting off, Ray asks three cloud metadata addresses where it is running, unless the home folder
    has a cluster configuration that says so. The user's own home is not ours to put one in.
    """
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    name = "USERPROFILE" if sys.platform == "win32" else "HOME"
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())  # Packages installed with --user stay in reach.
    own = {name: os.environ[name]} if name in os.environ else {}
    os.environ[name] = str(folder)
    try:
        yield own
    finally:
        del os.environ[name]
        os.environ |= own


@contextmanager
def native_log_muted() -> Iterator[None]:
    """Drop what Ray's C++ core writes to the terminal. Its log files still get it."""
    terminal = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
