"""Where inputs and outputs live: one interface over local paths and object-store URLs."""

import os
import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from unmurk.batch.storage.local import LocalPath
from unmurk.batch.storage.location import Kind, Location
from unmurk.errors import UsageError

__all__ = ["Kind", "LocalPath", "Location", "locate"]


def locate(address: str) -> Location:
    """The location that a path, a `file://` URL or an `s3://` URL names.

    Raises:
        UsageError: for an empty path or another scheme.
    """
    url = re.match(r"([a-z][a-z0-9+]+)://(.*)", address, re.IGNORECASE | re.DOTALL)
    if not url:
        if not address:
            raise UsageError("a path is empty")
        # Shells leave the ~ in --output=~/x alone. pathlib's expanduser raises where there is no home folder.
        return LocalPath(str(Path(os.path.expanduser(address))))  # noqa: PTH111
    scheme, rest = url[1].lower(), url[2]
    if scheme == "file":
        from urllib.request import url2pathname

        _, host, path, *_ = urlsplit(address)
        if host.lower() in ("", "localhost"):
            return LocalPath(str(Path(url2pathname(path))))
        if sys.platform != "win32":
            raise UsageError(f"{address} is on the host {host}", "give a path, or a URL of the form file:///PATH")
        return LocalPath(str(Path(unquote(f"{host}{path}" if host.endswith(":") else f"//{host}{path}"))))
    if scheme not in ("s3", "s3a") or not rest.strip("/"):
        raise UsageError(f"cannot use {address}", "give a path, or a URL of the form s3://BUCKET/KEY")
    from unmurk.batch.storage.s3 import S3Path

    return S3Path(f"s3://{rest.strip('/')}")
