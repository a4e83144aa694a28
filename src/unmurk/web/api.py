"""The HTTP API."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel

from unmurk.settings import CORRECTIONS
from unmurk.web.guard import HEALTH_PATH
from unmurk.web.options import FILE_SCHEMA, Options, form_schema
from unmurk.web.refusals import Problem, busy
from unmurk.web.restoration import Restoration
from unmurk.web.uploads import receive

router = APIRouter()

_HEADERS = {
    "Unmurk-Task": f"One of {', '.join(CORRECTIONS)}.",
    "Unmurk-Changed": "true or false: whether any pixel was restored.",
    "Unmurk-Notes": "A JSON list of sentences, such as what the result's format could not hold.",
}
_PROBLEMS = {
    400: "The form is malformed.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is another site's.",
    408: "The upload stalled.",
    413: "The file has too many bytes or pixels.",
    415: "The body is not a multipart form, or the file is not a picture.",
    422: "An option is wrong, or the file is missing or damaged.",
    503: "The server is busy. Retry-After gives the seconds to wait.",
}
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The restored file.",
        "content": {kind: {"schema": FILE_SCHEMA} for kind in ("image/*", "video/*")},
        "headers": {name: {"description": text, "schema": {"type": "string"}} for name, text in _HEADERS.items()},
    },
    **{status: {"description": text, "model": Problem} for status, text in _PROBLEMS.items()},
}


class Health(BaseModel):
    status: str
    version: str
    requests: int


async def _admission(request: Request) -> AsyncIterator[ExitStack]:
    with ExitStack() as held:
        held.enter_context(request.state.service.admitted())
        try:
            yield held
        except asyncio.CancelledError:  # Uvicorn does this to what is still in hand when it stops.
            raise busy("the server is stopping") from None


Admission = Annotated[ExitStack, Depends(_admission)]
"""The request's place among those in flight. What is pushed on it is released once the answer has been sent."""


@router.get(HEALTH_PATH)
async def health(request: Request) -> Health:
    """Whether the server is up, and how many requests it has in hand."""
    return Health(status="ok", version=request.app.version, requests=request.state.service.requests)


# The form is read by hand, because FastAPI would take in a whole body before any limit is checked.
@router.post(
    "/api/enhance",
    response_class=FileResponse,
    responses=_RESPONSES,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form_schema()}}}},
)
async def enhance(request: Request, held: Admission) -> FileResponse:
    """Restore one picture or clip, as `unmurk enhance` would. Options may also be given in the query."""
    service = request.state.service
    folder = service.scratch.new_folder()
    held.callback(service.scratch.remove, folder)
    upload, fields = await receive(request, service, folder)
    restoration = Restoration(upload, Options.parse({**request.query_params, **fields}, service.settings), service)
    held.callback(restoration.discard)
    # With the body read, the next message can only be that the client has left.
    finished, left = restoration.finished, asyncio.ensure_future(request.receive())
    either: list[asyncio.Future[Any]] = [finished, left]
    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    if not left.cancel():
        restoration.discard()
    await finished
    return restoration.as_response()
