"""What one server accepts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 2000 * 10**6
    pixels: int = 200 * 10**6  # In all of a picture's pages, or in one frame of a clip.
    disk_bytes: int = 20 * 10**9  # Of all uploads and results together.
    requests: int = 64  # Being received, waiting, worked on or sent.
    kept_uploads: int = 2000  # Of pages. As many matches, downloads and jobs are kept too.
    kept_seconds: float = 30 * 60  # After an upload, a download or a job was last asked about or worked on.
    silent_seconds: float = 30  # Before a request, in the middle of an upload, or without reading the answer.
    bytes_a_second: float = 1000  # An upload that is slower than this falls silent in the end.
