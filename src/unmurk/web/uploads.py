"""Receive a form's files, and check them against the limits before any work is done."""

import re
import shutil
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fastapi import HTTPException, Request
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from unmurk.errors import LimitError, UnmurkError
from unmurk.files import is_clip, is_media
from unmurk.media.formats import identify
from unmurk.scheduler.extent import Extent
from unmurk.web.options import PICTURE_FIELDS
from unmurk.web.service import Service

_UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff<>:"|?*]')
_LONGEST_STEM_BYTES = 200
_COPIES = 2  # The form's parser spools each file to the disk, and it is then copied to a file with a name.


@dataclass(frozen=True)
class Upload:
    """`stem` is from the client's name for the file, and is never part of a path here."""

    stem: str
    path: Path
    extent: Extent


async def receive(request: Request, service: Service, folder: Path) -> tuple[Upload, dict[str, str | Path]]:
    """Store the request's files in a scratch folder. Returns `file`, and the other fields as text or stored paths."""
    form = await _read_form(request, service, folder)
    try:
        files = {name: value for name, value in form.items() if isinstance(value, UploadFile)}
        if "file" not in files:
            raise HTTPException(422, "send the picture or clip as the multipart field named file")
        if len(files) < sum(isinstance(value, UploadFile) for _, value in form.multi_items()):
            raise HTTPException(400, "the form is malformed: send one file in a field")
        fields: dict[str, str | Path] = {name: value for name, value in form.items() if isinstance(value, str)}
        upload = await service.uploads.run(_store, files.pop("file"), folder / "upload", service)
        for name, file in files.items():
            if (field := name.replace("-", "_")) not in PICTURE_FIELDS:
                raise HTTPException(422, f"{name!r} cannot be a file; only {', '.join(['file', *PICTURE_FIELDS])} can")
            try:
                fields[field] = (await service.uploads.run(_store, file, folder / field, service)).path
            except UnmurkError as error:
                raise type(error)(f"{field}: {error.summary}", error.detail) from error
            except HTTPException as error:
                raise HTTPException(error.status_code, f"{field}: {error.detail}") from error
        service.scratch.charge(folder)
        return upload, fields
    finally:
        await form.close()


def plain_name(name: str) -> PurePosixPath:
    """The last part of a client's file name, without what a header, a zip or a file system would act on."""
    last = PurePosixPath(_UNSAFE_IN_NAMES.sub("_", name.replace("\\", "/"))).name
    return PurePosixPath(last.lstrip(". ") or "picture")


def split_name(name: str) -> tuple[str, str]:
    """A client's file name as a plain stem that leaves room for a tag, and its suffix if that names a format."""
    plain = plain_name(name)
    stem, suffix = (plain.stem, plain.suffix) if is_media(plain) else (plain.name, "")
    return stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore"), suffix


async def _read_form(request: Request, service: Service, folder: Path) -> FormData:
    def check_size(size: int) -> None:
        if size > service.limits.upload_bytes:
            raise LimitError("the upload is too large", f"the limit is {service.limits.upload_bytes / 1e6:g} MB")

    async def body() -> AsyncGenerator[bytes]:
        received = 0
        async for chunk in request.stream():
            received += len(chunk)
            check_size(received)
            service.scratch.charge(folder, _COPIES * received)
            yield chunk

    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(415, "send multipart/form-data, with the picture or clip in the field named file")
    # What cannot fit is refused at once. Room is held only for bytes that have come, since anyone can declare a size.
    declared = int(request.headers.get("content-length", 0))
    check_size(declared)
    service.scratch.check_room(_COPIES * declared)
    parser = MultiPartParser(request.headers, body(), max_files=1 + len(PICTURE_FIELDS), max_part_size=1024)
    try:
        return await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"the form is malformed: {error}") from error
    except ClientDisconnect as error:
        raise HTTPException(408, "the upload stopped before its end") from error


def _store(file: UploadFile, path: Path, service: Service) -> Upload:
    """Copy a file to `path` with a suffix that suits it, and read its header in a worker."""
    # Browsers and curl send a name's quotes and line breaks so, as the HTML standard says.
    stem, suffix = split_name(re.sub("%22|%0D|%0A", "_", file.filename or ""))
    path = path.with_suffix(suffix)
    with path.open("wb") as copy:
        shutil.copyfileobj(file.file, copy, 2**20)
    if not path.stat().st_size:
        raise UnmurkError("the file is empty")
    if not is_clip(path):
        path = path.rename(path.with_suffix(_picture_suffix(path)))
    extent, limit = service.scheduler.extent(path), service.limits.pixels
    if extent.pixels > limit:
        raise LimitError(
            "the picture is too large", f"{extent.pixels / 1e6:.4g} megapixels; the limit is {limit / 1e6:g}"
        )
    return Upload(stem, path, extent)


def _picture_suffix(path: Path) -> str:
    """Programs often send a name such as "blob", which leaves the format to the first bytes."""
    try:
        format = identify(path)
    except UnmurkError as error:
        raise HTTPException(415, str(error)) from error
    return path.suffix or format.suffixes[0]
