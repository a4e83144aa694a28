"""Keep up with a live source: take its frames as they come, drop those that would be late, and reconnect."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from itertools import count
from threading import Condition, Event, Thread
from time import monotonic, sleep
from typing import Any

from unmurk.errors import UnmurkError
from unmurk.media.video.frames import ClipFrame
from unmurk.streams.feed import Feed, Source, open_feed

LATE_SECONDS = 0.05  # A frame that has waited this long gives way to a newer one. Less is the network's jitter.
BEHIND_SECONDS = 1.0  # When even decoding lags by this much, it skips to the next key frame.
RETRY_SECONDS = (0.2, 5)  # The first wait before reconnecting, and the longest.

_MAX_PACKETS = 500  # Of sound, while nothing is taken.
_WAKE_SECONDS = 0.2


class Capture:
    """A source over all of its connections. One that is not live has one, and loses nothing.

    Args:
        stop: ends the capture when it is set.
        say: is told when the source is lost, and when it is back.
        opening: for `open_feed`.
    """

    def __init__(self, source: Source, stop: Event, say: Callable[[str], None], **opening: Any) -> None:
        self.lost = 0  # Frames that came, but were dropped.
        self._source, self._stop, self._say, self._opening = source, stop, say, opening

    def connections(self) -> Generator[tuple[Feed, Iterator[Any]]]:
        """Each connection, with its frames and packets. Close this iterator, and use neither after moving on.

        Raises:
            UnmurkError: if the first connection fails, since the address or the password is then likely wrong.
        """
        failures = 0
        for attempt in count():
            with ExitStack() as stack:
                try:
                    feed = stack.enter_context(open_feed(self._source, **self._opening))
                except UnmurkError:
                    if not attempt:
                        raise
                    failures += 1
                else:
                    if attempt:
                        self._say("connected again")
                    items = self._newest(feed) if feed.is_live else self._all(feed)
                    yield feed, stack.enter_context(closing(items))
                    if not feed.is_live or self._stop.is_set():
                        return
                    self._say("the source was lost; reconnecting")
                    failures = 0
            for _ in range(round(min(RETRY_SECONDS[0] * 2 ** min(failures, 8), RETRY_SECONDS[1]) / _WAKE_SECONDS)):
                sleep(_WAKE_SECONDS)
                if self._stop.is_set():
                    return

    def _all(self, feed: Feed) -> Generator[Any]:
        for item in feed:
            if self._stop.is_set():
                return
            yield item

    def _newest(self, feed: Feed) -> Generator[Any]:
        inbox = _Inbox()
        receiver = Thread(target=inbox.fill, args=[feed], name="unmurk-capture", daemon=True)
        receiver.start()
        earlier, skipped = self.lost, feed.reader.skipped
        try:
            while not self._stop.is_set() and (items := inbox.take()) is not None:
                self.lost = earlier + inbox.dropped + feed.reader.skipped - skipped
                yield from items
        finally:
            inbox.is_closed = True
            receiver.join()  # The connection must outlast the thread that reads it.


class _Inbox:
    """Between the thread that receives and the one that restores."""

    def __init__(self) -> None:
        self.dropped, self.is_closed = 0, False
        self._frames = deque[tuple[float, ClipFrame]]()  # Each with the time at which it came.
        self._packets = deque[Any](maxlen=_MAX_PACKETS)
        self._changed, self._has_ended = Condition(), False
        self._error: Exception | None = None

    def fill(self, feed: Feed) -> None:
        least_lag = lag_at_skip = math.inf
        try:
            for item in feed:
                if self.is_closed:
                    return
                self._put(item)
                if isinstance(item, ClipFrame):
                    lag = monotonic() - item.seconds
                    # Where skipping gains nothing, the network or the camera's clock is to blame.
                    least_lag = lag if lag > lag_at_skip - 0.1 else min(least_lag, lag)
                    lag_at_skip = lag if lag > least_lag + BEHIND_SECONDS else math.inf
                    if lag_at_skip < math.inf:
                        feed.reader.skip_to_key_frame()
        except Exception as error:
            self._error = error
        finally:
            with self._changed:
                self._has_ended = True
                self._changed.notify()

    def take(self) -> list[Any] | None:
        """The packets so far and the next frame, if that comes soon. None after the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._frames or self._has_ended, _WAKE_SECONDS)
            self._drop_late()
            if self._error:
                raise self._error
            items = [*self._packets, *([self._frames.popleft()[1]] if self._frames else [])]
            self._packets.clear()
            return None if self._has_ended and not items else items

    def _put(self, item: Any) -> None:
        with self._changed:
            if isinstance(item, ClipFrame):
                self._frames.append((monotonic(), item))
                self._drop_late()
                self._changed.notify()
            else:
                self._packets.append(item)

    def _drop_late(self) -> None:
        while len(self._frames) > 1 and monotonic() - self._frames[0][0] > LATE_SECONDS:
            self._frames.popleft()
            self.dropped += 1
