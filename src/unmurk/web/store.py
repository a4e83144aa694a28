"""What the server keeps between requests: pages' uploads, matches and downloads, and the API's jobs."""

import secrets
import time
from dataclasses import dataclass
from typing import Protocol

from fastapi import HTTPException

from unmurk.web.limits import Limits
from unmurk.web.refusals import busy


class Kept(Protocol):
    @property
    def is_busy(self) -> bool: ...

    def release(self) -> None: ...


@dataclass
class _Entry[Thing: Kept]:
    owner: str
    thing: Thing
    last_used: float


class Store[Thing: Kept]:
    """A thing is reached by a random id, and only by its owner. Use this on the event loop."""

    def __init__(self, noun: str, limits: Limits) -> None:
        self._noun, self._limits = noun, limits
        self._entries: dict[str, _Entry[Thing]] = {}

    def add(self, owner: str, thing: Thing, id: str = "") -> str:
        """The store takes the thing over, and releases it at once if there is no room."""
        if len(self._entries) >= self._limits.kept_uploads:
            thing.release()
            raise busy(f"the server holds {len(self._entries)} {self._noun}s already; remove some")
        id = id or secrets.token_urlsafe(16)
        self._entries[id] = _Entry(owner, thing, time.monotonic())
        return id

    def find(self, owner: str, id: str) -> Thing | None:
        entry = self._entries.get(id)
        if entry is None or not secrets.compare_digest(entry.owner.encode(), owner.encode()):
            return None
        entry.last_used = time.monotonic()
        return entry.thing

    def get(self, owner: str, id: str) -> Thing:
        if (thing := self.find(owner, id)) is None:
            raise HTTPException(404, f"the server no longer has this {self._noun}")
        return thing

    def remove(self, owner: str, id: str) -> None:
        if self.find(owner, id) is not None:
            self._entries.pop(id).thing.release()

    def remove_idle(self) -> None:
        """Work under way counts as use, so a long clip is waited for from when it ends."""
        now = time.monotonic()
        for id, entry in list(self._entries.items()):
            if entry.thing.is_busy:
                entry.last_used = now
            elif now - entry.last_used > self._limits.kept_seconds:
                self._entries.pop(id).thing.release()
