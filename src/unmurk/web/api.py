"""The HTTP API."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel

from unmurk.web.abandon import unless_left
from unmurk.web.guard import HEALTH_PATH
from unmurk.web.options import FILE_SCHEMA, Options, form_schema
from unmurk.web.refusals import Problem, busy
from unmurk.web.restoration import JobStatus, Restoration
from unmurk.web.uploads import receive

router = APIRouter()

_HEADERS = {
    "Unmurk-Task": "What was corrected, such as dark or haze; fine if nothing was.",
    "Unmurk-Changed": "true or false: whether any pixel was restored.",
    "Unmurk-Notes": "A JSON list of sentences, such as what the result's format could not hold.",
}
_PROBLEMS = {
    400: "The form is malformed.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is another site's.",
    404: "The job was removed, or expired.",
    408: "The upload stalled.",
    409: "The job has not finished.",
    413: "The file has too many bytes or pixels.",
    415: "The body is not a multipart form, or the file is not a picture.",
    422: "An option is wrong, or the file is missing or damaged.",
    503: "The server is busy. Retry-After gives the seconds to wait.",
}
_FILE: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The restored file.",
        "content": {kind: {"schema": FILE_SCHEMA} for kind in ("image/*", "video/*")},
        "headers": {name: {"description": text, "schema": {"type": "string"}} for name, text in _HEADERS.items()},
    }
}
_OF_FORMS = (400, 408, 413, 415, 422, 503)
# The form is read by hand, because FastAPI would take in a whole body before any limit is checked.
_FORM = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form_schema()}}}}
_ANYONE = ""  # The owner of jobs: knowing a job's random id is what gives access to it.


def _problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"description": _PROBLEMS[status], "model": Problem} for status in sorted((401, 403, *statuses))}


class SubmittedJob(JobStatus):
    id: str


class Health(BaseModel):
    status: str
    version: str
    requests: int


async def _holding() -> AsyncIterator[ExitStack]:
    with ExitStack() as held:
        try:
            yield held
        except asyncio.CancelledError:  # Uvicorn does this to what is still in hand when it stops.
            raise busy("the server is stopping") from None


Holding = Annotated[ExitStack, Depends(_holding)]
"""What is pushed on this is released once the answer has been sent."""


async def _admission(request: Request, held: Holding) -> ExitStack:
    held.enter_context(request.state.service.admitted())
    return held


Admission = Annotated[ExitStack, Depends(_admission)]
"""`Holding`, with the request's place among those in flight."""


@router.get(HEALTH_PATH)
async def health(request: Request) -> Health:
    """Whether the server is up, and how many requests it has in hand."""
    return Health(status="ok", version=request.app.version, requests=request.state.service.requests)


@router.post("/api/enhance", response_class=FileResponse, responses=_FILE | _problems(*_OF_FORMS), openapi_extra=_FORM)
async def enhance(request: Request, held: Admission) -> FileResponse:
    """Restore one picture or clip, as `unmurk enhance` would. Options may also be given in the query."""
    restoration = await _start(request, held)
    held.callback(restoration.release)
    await unless_left(request, restoration.ended)
    return restoration.as_response()


@router.post("/api/jobs", status_code=202, responses=_problems(*_OF_FORMS), openapi_extra=_FORM)
async def submit_job(request: Request, response: Response, held: Admission) -> SubmittedJob:
    """Take the form of /api/enhance, and answer once it has been received. The work goes on without its client."""
    id = request.state.jobs.add(_ANYONE, await _start(request, held))
    response.headers["Location"] = f"jobs/{id}"
    return await poll_job(request, id)


@router.get("/api/jobs/{id}", responses=_problems(404))
async def poll_job(request: Request, id: str) -> SubmittedJob:
    """How far a job is. Asking keeps it from expiring."""
    return SubmittedJob(id=id, **request.state.jobs.get(_ANYONE, id).status().model_dump())


@router.get("/api/jobs/{id}/result", response_class=FileResponse, responses=_FILE | _problems(404, 409, 422))
async def fetch_job(request: Request, id: str, held: Admission) -> FileResponse:
    """What /api/enhance would have answered. It can be fetched again, and in ranges."""
    restoration = request.state.jobs.get(_ANYONE, id).hold()
    held.callback(restoration.release)
    return restoration.as_response()


@router.delete("/api/jobs/{id}", status_code=204, responses=_problems(404))
async def cancel_job(request: Request, id: str) -> None:
    """Stop a job if it is under way, and remove its files."""
    request.state.jobs.get(_ANYONE, id)
    request.state.jobs.remove(_ANYONE, id)


async def _start(request: Request, held: ExitStack) -> Restoration:
    service = request.state.service
    folder = service.scratch.new_folder()
    held.callback(service.scratch.release, folder)
    upload, fields = await receive(request, service, folder)
    return Restoration(upload, Options.parse({**request.query_params, **fields}, service.settings), service)
