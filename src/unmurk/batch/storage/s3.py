"""Files in an S3-compatible object store, through fsspec's s3fs."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from unmurk.batch.storage.location import Kind, Location
from unmurk.errors import UnmurkError, needs_extra
from unmurk.files import is_media

with needs_extra("s3"):
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
    from s3fs import S3FileSystem

# Up to this many names are asked for one by one; for more, listing the folder takes fewer requests.
FEW_NAMES = 8
REQUESTS_AT_ONCE = 32


@cache
def _store() -> S3FileSystem:
    # Left alone, a client without keys asks the cloud's metadata address, which hangs on any other machine.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    # s3fs retries five times by itself. With botocore's own retries on top, a dead endpoint takes minutes to report.
    patience = {"connect_timeout": 2, "retries": {"total_max_attempts": 2, "mode": "standard"}}
    return S3FileSystem(use_listings_cache=False, config_kwargs=patience | {"max_pool_connections": REQUESTS_AT_ONCE})


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except NoCredentialsError as error:
        raise UnmurkError(
            "no S3 credentials",
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, "
            "or AWS_EC2_METADATA_DISABLED=false to use an EC2 instance's role",
        ) from error
    except (BotoCoreError, ClientError, ValueError) as error:  # ValueError: a malformed endpoint
        raise UnmurkError("cannot reach the object store", str(error)) from error


@dataclass(frozen=True, slots=True)
class S3Path(Location):
    """`address` is s3://BUCKET/KEY, with no slash at the end."""

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]

    @property
    def parent(self) -> Self:
        return type(self)(self.address.rpartition("/")[0]) if len(self.real_parts()) > 2 else self

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.address}/{name}")

    def real_parts(self) -> tuple[str, ...]:
        return ("s3", *self.address.removeprefix("s3://").split("/"))

    def kind(self) -> Kind:
        is_bucket = self.parent == self
        try:
            # Pictures are looked up first, which takes no right to list the bucket.
            if not is_bucket and is_media(self.name) and self.stamp():
                return Kind.FILE
            if next(self._listing(page_size=2), None) or is_bucket:
                return Kind.FOLDER
            return Kind.FILE if self.stamp() else Kind.MISSING
        except OSError as error:
            raise UnmurkError(f"cannot use {self}", str(error)) from error

    def entries(self) -> Iterator[tuple[str, Kind]]:
        return ((name, Kind.FILE if stamp else Kind.FOLDER) for name, stamp in self._listing())

    def _listing(self, page_size: int = 1000) -> Iterator[tuple[str, str | None]]:
        """The names in this folder, each with its stamp if it is an object."""
        # Page by page, since fsspec's ls keeps a dozen fields for every object until the last page has come.
        _, bucket, *folders = self.real_parts()
        prefix = "".join(f"{folder}/" for folder in folders)
        request = {"Bucket": bucket, "Prefix": prefix, "Delimiter": "/", "MaxKeys": page_size}
        while True:
            with _explained():
                page = _store().call_s3("list_objects_v2", **request)
            for folder in page.get("CommonPrefixes", []):
                yield folder["Prefix"][len(prefix) : -1], None
            for file in page.get("Contents", []):
                if file["Key"] != prefix:  # Consoles store an empty object to stand for a folder.
                    yield file["Key"][len(prefix) :], _stamp(file["Size"], file["ETag"])
            if not page.get("IsTruncated"):
                return
            request["ContinuationToken"] = page["NextContinuationToken"]

    def stamps(self, names: Collection[str]) -> dict[str, str]:
        if len(names) > FEW_NAMES:
            wanted = set(names)
            return {name: stamp for name, stamp in self._listing() if stamp and name in wanted}
        found = {}
        for name in names:
            # Not fsspec's isfile, which answers "no" when the store cannot be reached.
            with suppress(FileNotFoundError), _explained():
                if (info := _store().info((self / name).address))["type"] == "file":
                    found[name] = _stamp(info["size"], info["ETag"])
        return found

    def read_small_files(self, names: Collection[str]) -> dict[str, bytes]:
        addresses, whole = [(self / name).address for name in names], [None] * len(names)
        # Unlike cat, cat_ranges takes no key for a wildcard. It returns its errors.
        answers = _store().cat_ranges(addresses, whole, whole, batch_size=REQUESTS_AT_ONCE) if names else []
        for answer in answers:
            if isinstance(answer, Exception) and not isinstance(answer, FileNotFoundError):
                with _explained():
                    raise answer
        return {name: answer for name, answer in zip(names, answers, strict=True) if isinstance(answer, bytes)}

    def write_bytes(self, content: bytes, *, durable: bool = True) -> None:
        with _explained():
            _store().pipe_file(self.address, content)

    def make_folder(self) -> None:
        """Object stores have no folders to make."""

    @contextmanager
    def reading(self) -> Iterator[Path]:
        with self.staging() as folder:
            path = Path(folder, "object").with_suffix(Path(self.name).suffix)
            with _explained():
                _store().get_file(self.address, str(path))
            yield path

    @contextmanager
    def staging(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="unmurk-") as folder:
            yield Path(folder)

    def publish(self, staged: Path) -> None:
        with _explained():  # An object appears only once its upload is whole.
            _store().put_file(str(staged), self.address)


def _stamp(size: int, etag: str) -> str:
    return f"{size} " + etag.strip('"')
