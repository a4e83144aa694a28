"""Errors as HTTP answers: a status, and JSON with one sentence."""

import errno
from typing import TYPE_CHECKING

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from unmurk.errors import LimitError, UnmurkError

if TYPE_CHECKING:
    from unmurk.web.scratch import Scratch

_RETRY = {"Retry-After": "2"}


class Problem(BaseModel):
    detail: str


def busy(reason: str) -> HTTPException:
    return HTTPException(503, reason, _RETRY)


def answer(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse(Problem(detail=detail).model_dump(), status, headers)


def explain(error: BaseException | None, scratch: Scratch) -> HTTPException:
    """The status and the sentence that a client gets for an error."""
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, UnmurkError):
        if isinstance(error.__cause__, OSError) and error.__cause__.errno == errno.ENOSPC:
            return explain(error.__cause__, scratch)
        return HTTPException(413 if isinstance(error, LimitError) else 422, scratch.without_paths(str(error)))
    if isinstance(error, FileNotFoundError):  # The file was removed while work on it waited.
        return HTTPException(404, "the server no longer has this file")
    if isinstance(error, OSError):
        return busy(f"the server cannot store the file: {error.strerror}")
    return HTTPException(500, "something went wrong in the server; its log has the cause")


async def answer_error(request: Request, error: Exception) -> JSONResponse:
    refusal = explain(error, request.state.service.scratch)
    return answer(refusal.status_code, refusal.detail, dict(refusal.headers or {}))


async def answer_invalid(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    faults = (f"{fault['loc'][-1] if fault['loc'] else 'request'}: {fault['msg']}" for fault in error.errors())
    return answer(422, "; ".join(faults))
