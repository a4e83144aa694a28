"""The uploads that open pages are working with."""

import secrets
import time
from dataclasses import dataclass

from fastapi import HTTPException

from unmurk.web.previews import Originals
from unmurk.web.refusals import GONE, busy
from unmurk.web.restoration import Restoration
from unmurk.web.service import Service
from unmurk.web.uploads import Upload


@dataclass
class StoredUpload:
    owner: str
    upload: Upload
    last_used: float
    restoration: Restoration | None = None

    def discard_restoration(self) -> None:
        if self.restoration:
            self.restoration.discard()
        self.restoration = None


class UploadStore:
    """An item is reached by a random id, and only by its owner. Use this on the event loop."""

    def __init__(self, service: Service) -> None:
        self.originals = Originals(service.scheduler, service.settings)
        self._service = service
        self._items: dict[str, StoredUpload] = {}

    def add(self, owner: str, upload: Upload) -> str:
        if len(self._items) >= self._service.limits.kept_uploads:
            raise busy(f"the server holds {len(self._items)} files already; remove some")
        id = secrets.token_urlsafe(12)
        self._items[id] = StoredUpload(owner, upload, time.monotonic())
        return id

    def get(self, owner: str, id: str) -> StoredUpload:
        item = self._items.get(id)
        if item is None or not secrets.compare_digest(item.owner.encode(), owner.encode()):
            raise HTTPException(404, GONE)
        item.last_used = time.monotonic()
        return item

    def remove(self, id: str) -> None:
        item = self._items.pop(id)
        item.discard_restoration()
        self.originals.forget(item.upload.path)
        self._service.scratch.remove(item.upload.path.parent)

    def remove_idle(self) -> None:
        oldest = time.monotonic() - self._service.limits.kept_seconds
        for id in [id for id, item in self._items.items() if item.last_used < oldest]:
            self.remove(id)
