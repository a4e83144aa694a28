"""Put the page and the API together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from unmurk.errors import UnmurkError
from unmurk.settings import Settings
from unmurk.web import api, page, page_routes, refusals
from unmurk.web.guard import Guard
from unmurk.web.limits import Limits
from unmurk.web.previews import Originals
from unmurk.web.service import Service
from unmurk.web.stalls import BodyDeadline
from unmurk.web.store import Store
from unmurk.web.uploads import Upload


def create_app(settings: Settings, limits: Limits, token: str | None = None) -> FastAPI:
    """`settings` give the device and the default models. Without a token, only requests to localhost are answered."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        service = Service(settings, limits)
        originals = Originals(service.scheduler, service.settings)
        nouns = {"items": "file", "downloads": "download", "jobs": "job", "matches": "matched photo"}
        stores: dict[str, Store] = {name: Store(noun, limits) for name, noun in nouns.items()}
        tidying = asyncio.create_task(_keep_tidy(service, list(stores.values())))
        service.previews.submit(_warm_up, service, originals)
        try:
            yield {"service": service, "originals": originals, **stores}
        finally:
            tidying.cancel()
            service.close()

    # Swagger UI and ReDoc are off, because they load their scripts from other sites.
    app = FastAPI(title="unmurk", version=version("unmurk"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.add_middleware(BodyDeadline, limits=limits)
    app.add_middleware(Guard, token=token)
    app.add_exception_handler(RequestValidationError, refusals.answer_invalid)
    for kind in (UnmurkError, OSError, Exception):
        app.add_exception_handler(kind, refusals.answer_error)
    app.include_router(api.router)
    app.include_router(page.router)
    app.include_router(page_routes.router)
    app.mount("/static", StaticFiles(directory=page.STATIC))
    return app


async def _keep_tidy(service: Service, stores: list[Store]) -> None:
    while True:
        await asyncio.sleep(min(60, service.limits.kept_seconds))
        for store in stores:
            store.remove_idle()
        service.scratch.mark_in_use()


def _warm_up(service: Service, originals: Originals) -> None:
    """Start the workers and load the models, so that the first photo does not wait for them."""
    originals.decoded(Upload("sample", page.SAMPLE, service.scheduler.extent(page.SAMPLE)))
