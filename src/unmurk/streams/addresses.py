"""What an input's or an output's name says. This loads no decoder, so that the command can start quickly."""

import re
from io import BufferedIOBase
from pathlib import PurePath

PIPE = "-"
READ_SCHEMES = ("rtsp", "rtsps", "http", "https")
WRITE_SCHEMES = ("rtsp", "rtmp")

_STORAGE_SCHEMES = ("file", "s3", "s3a")
_NUMBER = re.compile(r"%(0\d)?d")


class Pipe:
    """Bytes that cannot be read twice, of which the first are known."""

    def __init__(self, head: bytes, rest: BufferedIOBase) -> None:
        self._head, self._rest = head, rest

    def read(self, size: int) -> bytes:
        data, self._head = self._head[:size], self._head[size:]
        return data or self._rest.read1(size)


def scheme(address: str) -> str:
    """Of a URL that names no file or bucket; otherwise empty."""
    found = re.match(r"\s*([a-z][a-z0-9+]+)://", address, re.I)
    return found[1].lower() if found and found[1].lower() not in _STORAGE_SCHEMES else ""


def for_ffmpeg(url: str) -> str:
    """FFmpeg knows its schemes only in lower case."""
    return f"{scheme(url)}://{url.strip().partition('://')[2]}"


def is_camera(address: str) -> bool:
    return bool(re.fullmatch(r"/dev/(video\d+|v4l/by-(id|path)/[^/]+)|camera:.+", address))


def is_stream(address: str) -> bool:
    return address == PIPE or bool(scheme(address)) or is_camera(address)


def is_numbered(address: str) -> bool:
    """Whether a file's name has one place for a frame's number, as in `%05d.png`."""
    return len(_NUMBER.findall(PurePath(address).name)) == 1


def numbered(name: str, number: int) -> str:
    return _NUMBER.sub(lambda place: place[0] % number, name)


def shown(address: str) -> str:
    """An address for messages. Of a URL only the host is shown, since cameras take passwords in every other part."""
    if not scheme(address):
        return address
    authority, rest = re.split(r"[/?#]|$", address.partition("://")[2], maxsplit=1)
    # An @ further on may end a password that holds a slash, and then what looks like the host is the password's start.
    host = re.fullmatch(r"(?:.*@)?((?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?)", authority, re.I)
    return f"{scheme(address)}://{host[1] if host and '@' not in rest else '...'}"
