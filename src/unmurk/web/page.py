"""The page itself, with what it needs to know of this server."""

import html
import json
import mimetypes
import secrets
from dataclasses import asdict
from pathlib import Path
from string import Template
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse

import unmurk
from unmurk.files import FILE_CONTROLS
from unmurk.files.presets import FORMAT, parse_preset
from unmurk.media.containers import CLIP_SUFFIXES
from unmurk.media.formats import STILL_FORMATS
from unmurk.settings import CONTROLS
from unmurk.web.options import checked
from unmurk.web.service import Service

STATIC = Path(__file__).with_name("static")
SAMPLE = Path(unmurk.__file__).with_name("sample.jpg")

# What the page offers: for each file, and for all files at once.
SETTINGS = ("task", "strength", "exposure", "shadows", "dehaze", "denoise", "white_balance", "like")
OUTPUT = ("format", "long_edge", "depth", "quality", "best", "fast", "compatible", "strip_metadata", "salvage")

_OWNER_COOKIE = "unmurk_owner"
_OWNER_SECONDS = 30 * 24 * 3600

# The Windows registry often says text/plain, and a browser then refuses the modules.
mimetypes.add_type("text/javascript", ".js")

router = APIRouter(include_in_schema=False)


def owner_of(request: Request) -> str:
    if not (owner := request.cookies.get(_OWNER_COOKIE)):
        raise HTTPException(403, "this page needs its cookie; allow it, and reload")
    return owner


async def _owner(request: Request) -> str:
    return owner_of(request)  # FastAPI would send a plain function to a thread.


Owner = Annotated[str, Depends(_owner)]


@router.get("/")
async def page(request: Request) -> HTMLResponse:
    template = Template(Path(__file__).with_name("page.html").read_text("utf-8"))
    response = HTMLResponse(template.substitute(config=html.escape(json.dumps(_config(request.state.service)))))
    owner = request.cookies.get(_OWNER_COOKIE) or secrets.token_urlsafe()
    response.set_cookie(_OWNER_COOKIE, owner, _OWNER_SECONDS, httponly=True, samesite="lax")
    return response


@router.get("/sample.jpg")
async def sample() -> FileResponse:
    return FileResponse(SAMPLE)


@router.post("/presets")
async def read_preset(request: Request) -> dict[str, Any]:
    """A preset's checked values, and the keys that the page has no control for."""
    table = parse_preset(await request.body())
    values = {name: checked(name, value) for name, value in table.items() if name in {*SETTINGS, *OUTPUT} - {"like"}}
    if f".{values.get('format')}" not in STILL_FORMATS and values.get("format") != "same":
        values.pop("format", None)
    return {"values": values, "unused": [name for name in table if name not in values]}


def _config(service: Service) -> dict[str, Any]:
    """As `Config` in static/config.js."""
    controls = {**CONTROLS, **FILE_CONTROLS}
    return {
        "settings": [asdict(controls[name]) for name in SETTINGS],
        "output": [asdict(controls[name]) for name in OUTPUT],
        "formats": {suffix[1:]: codec.name for suffix, codec in STILL_FORMATS.items() if codec.writable},
        "suffixes": [*STILL_FORMATS, *CLIP_SUFFIXES],
        "model": service.settings.model and Path(service.settings.model).name,
        "presetVersion": FORMAT,
        "uploadBytes": service.limits.upload_bytes,
        "keptMinutes": round(service.limits.kept_seconds / 60),
    }
