"""Errors as HTTP answers: a status, and JSON with one sentence."""

import errno

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from unmurk.errors import LimitError

GONE = "the server no longer has this file; add it again"
_RETRY = {"Retry-After": "2"}


class Problem(BaseModel):
    detail: str


def busy(reason: str) -> HTTPException:
    return HTTPException(503, reason, _RETRY)


def answer(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse(Problem(detail=detail).model_dump(), status, headers)


async def answer_unusable(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error.__cause__, OSError) and error.__cause__.errno == errno.ENOSPC:
        return await answer_system_error(request, error.__cause__)
    return answer(
        413 if isinstance(error, LimitError) else 422, request.state.service.scratch.without_paths(str(error))
    )


async def answer_system_error(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, OSError)
    if error.errno == errno.ENOENT:  # The file was removed while work on it waited.
        return answer(404, GONE)
    return answer(503, f"the server cannot store the file: {error.strerror}", _RETRY)


async def answer_invalid(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    faults = (f"{fault['loc'][-1] if fault['loc'] else 'request'}: {fault['msg']}" for fault in error.errors())
    return answer(422, "; ".join(faults))


async def answer_failure(request: Request, error: Exception) -> JSONResponse:
    return answer(500, "something went wrong in the server; its log has the cause")
