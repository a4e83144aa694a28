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
from unmurk.web import api, page, refusals
from unmurk.web.guard import Guard
from unmurk.web.limits import Limits
from unmurk.web.service import Service
from unmurk.web.stalls import BodyDeadline
from unmurk.web.store import UploadStore


def create_app(settings: Settings, limits: Limits, token: str | None = None) -> FastAPI:
    """`settings` give the device and the default models. Without a token, only requests to localhost are answered."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        service = Service(settings, limits)
        store = UploadStore(service)
        tidying = asyncio.create_task(_keep_tidy(service, store))
        service.pictures.submit(_warm_up, service, store)
        try:
            yield {"service": service, "store": store}
        finally:
            tidying.cancel()
            service.close()

    # Swagger UI and ReDoc are off, because they load their scripts from other sites.
    app = FastAPI(title="unmurk", version=version("unmurk"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.add_middleware(BodyDeadline, limits=limits)
    app.add_middleware(Guard, token=token)
    app.add_exception_handler(UnmurkError, refusals.answer_unusable)
    app.add_exception_handler(RequestValidationError, refusals.answer_invalid)
    app.add_exception_handler(OSError, refusals.answer_system_error)
    app.add_exception_handler(Exception, refusals.answer_failure)
    app.include_router(api.router)
    app.include_router(page.router)
    app.mount("/static", StaticFiles(directory=page.STATIC))
    return app


async def _keep_tidy(service: Service, store: UploadStore) -> None:
    while True:
        await asyncio.sleep(min(60, service.limits.kept_seconds))
        store.remove_idle()
        service.scratch.mark_in_use()


def _warm_up(service: Service, store: UploadStore) -> None:
    """Start the workers and load the models, so that the first photo does not wait for them."""
    store.originals.decoded(page.SAMPLE, service.scheduler.extent(page.SAMPLE))
