"""The routes that only the page uses: its uploads, their previews and results, and its downloads."""

import json
from collections.abc import AsyncIterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel, Field
from starlette.concurrency import iterate_in_threadpool

from unmurk.web.abandon import render_for
from unmurk.web.api import Admission, Holding
from unmurk.web.downloads import Download
from unmurk.web.items import Item
from unmurk.web.matches import measure
from unmurk.web.options import Options
from unmurk.web.page import Owner, owner_of
from unmurk.web.previews import THUMBNAIL_SIDE, Encoded
from unmurk.web.restoration import JobStatus
from unmurk.web.uploads import receive

_LONGEST_SIDE = {"draft": 2048, "finished": 16384}  # Browsers fail to draw larger pictures.

router = APIRouter(include_in_schema=False)

Fields = dict[str, Any]
PlayableCodec = Literal["h264", "vp9"]


class Wanted(BaseModel):
    id: str
    path: str = Field(max_length=4096)
    options: Fields


async def _item(request: Request, owner: Owner, id: str) -> Item:
    return request.state.items.get(owner, id)


OwnItem = Annotated[Item, Depends(_item)]


def _options(request: Request, fields: Fields) -> Options:
    """The page gives `like` as the id of a match."""
    options = Options.parse(fields | {"like": None}, request.state.service.settings)
    if not fields.get("like"):
        return options
    if not (match := request.state.matches.find(owner_of(request), str(fields["like"]))):
        raise HTTPException(422, "the server no longer has the photo to match; add it again, or reset the match")
    return replace(options, settings=replace(options.settings, like=match.reference))


@router.post("/uploads")
async def add(request: Request, owner: Owner, _: Admission) -> dict[str, Any]:
    service, originals = request.state.service, request.state.originals
    with ExitStack() as on_failure:
        folder = service.scratch.new_folder()
        on_failure.callback(service.scratch.release, folder)
        upload, _fields = await receive(request, service, folder)
        original = await service.previews.run(originals.decoded, upload)
        on_failure.pop_all()
    return {
        "id": request.state.items.add(owner, Item(upload, service, originals)),
        "width": upload.extent.width,
        "height": upload.extent.height,
        "clip": upload.extent.is_clip,
        "task": original.found,
    }


@router.post("/uploads/status")
async def status(request: Request, owner: Owner, ids: list[str]) -> dict[str, Any]:
    """The results of each upload that is still here. Asking keeps it here, and any match that is named too."""
    for id in ids:
        request.state.matches.find(owner, id)
    return {id: item.status() for id in ids if (item := request.state.items.find(owner, id))}


@router.post("/uploads/cancel", status_code=204)
async def cancel(request: Request, owner: Owner, ids: list[str]) -> None:
    for id in ids:
        if item := request.state.items.find(owner, id):
            item.cancel()


@router.post("/uploads/remove", status_code=204)
async def remove(request: Request, owner: Owner, ids: list[str]) -> None:
    for id in ids:
        request.state.items.remove(owner, id)


@router.post("/uploads/{id}/thumbnail")
async def thumbnail(request: Request, item: OwnItem, fields: Fields, _: Admission) -> Response:
    service, originals, settings = request.state.service, request.state.originals, _options(request, fields).settings
    if not item.thumbnail or item.thumbnail[0] != settings:
        draft = await service.previews.run(lambda: originals.decoded(item.upload).draft(settings, THUMBNAIL_SIDE, 1))
        item.thumbnail = settings, draft
    return _as_response(item.thumbnail[1])


@router.post("/uploads/{id}/previews/{kind}")
async def preview(
    request: Request,
    item: OwnItem,
    kind: Literal["draft", "finished"],
    fields: Fields,
    side: Annotated[int, Query(ge=1)],
    _: Admission,
) -> Response:
    service, originals = request.state.service, request.state.originals
    upload, side, settings = item.upload, min(side, _LONGEST_SIDE[kind]), _options(request, fields).settings
    cached = originals.viewed(upload.path)

    def render() -> Encoded:
        original = cached or originals.decoded(upload)
        if kind == "draft":
            return original.draft(settings, side, service.scheduler.cores)
        with service.scheduler.turn(upload.extent.as_picture()) as threads:
            return original.finished(settings, side, threads)

    queue = service.drafts if cached and kind == "draft" else service.previews
    return _as_response(await render_for(request, queue, render))


@router.post("/uploads/{id}/match")
async def match(request: Request, owner: Owner, item: OwnItem, _: Admission) -> str:
    service, upload = request.state.service, item.upload
    extent = upload.extent.as_picture()
    found = await service.previews.run(lambda: service.scheduler.run(measure, upload.path, extent=extent))
    return request.state.matches.add(owner, found, found.id_for(owner))


@router.post("/uploads/{id}/results")
async def restore(request: Request, item: OwnItem, fields: Fields) -> list[dict[str, Any]]:
    item.restore(fields, _options(request, fields))
    return item.status()


@router.post("/uploads/{id}/results/{number}")
async def make_playable(item: OwnItem, number: int, codec: PlayableCodec) -> JobStatus:
    return item.result(number, codec).status()


@router.get("/uploads/{id}/results/{number}")
async def play(item: OwnItem, number: int, held: Holding, codec: PlayableCodec | None = None) -> FileResponse:
    restoration = item.result(number, codec).hold()
    held.callback(restoration.release)
    return restoration.as_response()


@router.post("/downloads")
async def start_download(request: Request, owner: Owner, files: list[Wanted], as_zip: bool) -> dict[str, str]:
    # All is checked first, so that a refusal starts nothing.
    wanted = [(file, request.state.items.get(owner, file.id), _options(request, file.options)) for file in files]
    if len({file.id for file in files}) < len(files):
        raise HTTPException(422, "a file is asked for twice")
    for _, item, options in wanted:
        options.suffix_for(item.upload.path.name)
    members = [(file.path, item.restore(file.options, options)) for file, item, options in wanted]
    return {"id": request.state.downloads.add(owner, Download(members, as_zip=as_zip))}


@router.get("/downloads/{id}")
async def download_status(request: Request, owner: Owner, id: str) -> dict[str, Any]:
    return request.state.downloads.get(owner, id).status()


@router.delete("/downloads/{id}", status_code=204)
async def cancel_download(request: Request, owner: Owner, id: str) -> None:
    request.state.downloads.remove(owner, id)


@router.get("/downloads/{id}/file")
async def save(request: Request, owner: Owner, id: str, held: Holding) -> StreamingResponse:
    download = request.state.downloads.get(owner, id)
    chunks, headers = download.content()
    download.hold()
    held.callback(download.release)
    held.callback(chunks.close)  # A download that breaks off would keep its file open until a collection.

    async def body() -> AsyncIterator[bytes]:
        # A download that breaks off is kept, so that the browser can try again. A client may leave as soon as it has
        # the last chunk, so that one is sent after the removal.
        last = b""
        async for chunk in iterate_in_threadpool(chunks):
            yield last
            last = chunk
        request.state.downloads.remove(owner, id)
        yield last

    return StreamingResponse(body(), headers=headers)


def _as_response(preview: Encoded) -> Response:
    amounts = json.dumps(asdict(preview.amounts))
    return Response(preview.content, media_type=preview.media_type, headers={"Unmurk-Amounts": amounts})
