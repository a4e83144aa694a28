"""The page, and the routes that only it uses."""

import asyncio
import secrets
from contextlib import ExitStack, suppress
from pathlib import Path
from string import Template
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse

import unmurk
from unmurk.settings import CONTROLS
from unmurk.web.api import Admission
from unmurk.web.archive import zipped
from unmurk.web.options import Options
from unmurk.web.previews import Encoded
from unmurk.web.restoration import Restoration
from unmurk.web.store import StoredUpload
from unmurk.web.uploads import receive

STATIC = Path(__file__).with_name("static")
SAMPLE = Path(unmurk.__file__).with_name("sample.jpg")

_OWNER_COOKIE = "unmurk_owner"
_LONGEST_SIDE = {"draft": 2048, "finished": 16384}  # Browsers fail to draw larger pictures.
_POLL_SECONDS = 0.4
_TASK = '<label><input type="radio" name="task" value="{}">{}</label>'

router = APIRouter(include_in_schema=False)


async def _owner(request: Request) -> str:
    if not (owner := request.cookies.get(_OWNER_COOKIE)):
        raise HTTPException(403, "this page needs its cookie; allow it, and reload")
    return owner


Owner = Annotated[str, Depends(_owner)]


async def _item(request: Request, owner: Owner, id: str) -> StoredUpload:
    return request.state.store.get(owner, id)


OwnItem = Annotated[StoredUpload, Depends(_item)]


async def _options(request: Request, fields: dict[str, Any]) -> Options:
    return Options.parse(fields, request.state.service.settings)


JsonOptions = Annotated[Options, Depends(_options)]


@router.get("/")
async def page(request: Request) -> HTMLResponse:
    tasks = "".join(_TASK.format(task, task.capitalize()) for task in CONTROLS["task"].choices)
    template = Template(Path(__file__).with_name("page.html").read_text("utf-8"))
    _, max_strength = CONTROLS["strength"].limits or (0, 1)
    response = HTMLResponse(template.substitute(tasks=tasks, max_strength=max_strength))
    if not request.cookies.get(_OWNER_COOKIE):
        response.set_cookie(_OWNER_COOKIE, secrets.token_urlsafe(), httponly=True, samesite="lax")
    return response


@router.get("/sample.jpg")
async def sample() -> FileResponse:
    return FileResponse(SAMPLE)


@router.post("/uploads")
async def add(request: Request, owner: Owner, _: Admission) -> dict[str, Any]:
    service, store = request.state.service, request.state.store

    with ExitStack() as on_failure:
        folder = service.scratch.new_folder()
        on_failure.callback(service.scratch.remove, folder)
        upload, _fields = await receive(request, service, folder)
        on_failure.callback(store.originals.forget, upload.path)
        original = await service.pictures.run(store.originals.decoded, upload.path, upload.extent)
        id = store.add(owner, upload)
        on_failure.pop_all()
    model = service.settings.model and Path(service.settings.model).name
    return {
        "id": id,
        "width": upload.extent.width,
        "height": upload.extent.height,
        "clip": upload.extent.is_clip,
        "task": original.plan(service.settings, 1).task,
        "model": model,
    }


@router.post("/uploads/keep", status_code=204)
async def keep(request: Request, owner: Owner, ids: list[str]) -> None:
    for id in ids:
        with suppress(HTTPException):
            request.state.store.get(owner, id)


@router.post("/uploads/remove", status_code=204)
async def remove(request: Request, owner: Owner, ids: list[str]) -> None:
    for id in ids:
        with suppress(HTTPException):
            request.state.store.get(owner, id)
            request.state.store.remove(id)


@router.post("/uploads/{id}/{kind}")
async def preview(
    request: Request,
    item: OwnItem,
    kind: Literal["draft", "finished"],
    options: JsonOptions,
    side: Annotated[int, Query(ge=1)],
    _: Admission,
) -> Response:
    service, originals = request.state.service, request.state.store.originals
    upload, side = item.upload, min(side, _LONGEST_SIDE[kind])
    cached = originals.cached(upload.path)

    def render() -> Encoded:
        original = cached or originals.decoded(upload.path, upload.extent)
        if kind == "draft":
            return original.draft(options.settings, side, service.scheduler.cores)
        with service.scheduler.turn(upload.extent.as_picture()) as threads:
            return original.finished(options.settings, side, threads)

    content, media_type = await (service.drafts if cached and kind == "draft" else service.pictures).run(render)
    return Response(content, media_type=media_type)


@router.put("/uploads/{id}/result")
async def restore(request: Request, item: OwnItem, options: JsonOptions) -> dict[str, Any]:
    """Start on the result for these options, unless that has been done, and say how far it is."""
    if item.restoration is None or item.restoration.options != options:
        item.discard_restoration()
        item.restoration = Restoration(item.upload, options, request.state.service)
    restoration = item.restoration
    finished = restoration.finished
    await asyncio.wait([finished], timeout=_POLL_SECONDS)
    if not finished.done():
        return {"finished": False, "done": restoration.done, "total": restoration.total}
    if finished.exception() and item.restoration is restoration:
        item.discard_restoration()
    return {"finished": True, "notes": finished.result().notes}


@router.delete("/uploads/{id}/result", status_code=204)
async def cancel(item: OwnItem) -> None:
    item.discard_restoration()


@router.get("/uploads/{id}/result")
async def download(item: OwnItem) -> FileResponse:
    return _finished(item).as_response()


@router.get("/results.zip")
async def download_all(request: Request, owner: Owner, ids: str, _: Admission) -> StreamingResponse:
    results = [_finished(request.state.store.get(owner, id)) for id in dict.fromkeys(ids.split("."))]
    return StreamingResponse(
        zipped([(result.upload.stem, result.target) for result in results]),
        media_type="application/zip",
        headers={"Content-Disposition": 'attachment; filename="unmurk.zip"'},
    )


def _finished(item: StoredUpload) -> Restoration:
    if item.restoration is None or not item.restoration.finished.done() or item.restoration.finished.exception():
        raise HTTPException(409, "this result is not ready")
    return item.restoration
