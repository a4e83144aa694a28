import io
import os
import shutil
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from glob import glob

import httpx
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps
from playwright.sync_api import sync_playwright
from systems import WINE
from web.user import visiting

from unmurk import Enhancer
from unmurk.files import FileOptions, restore_file
from unmurk.settings import Settings
from unmurk.web.limits import Limits
from unmurk.web.server import Server

OFFLINE = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


@contextmanager
def running(folder, token=None, **limits):
    """A real server on loopback, with its temporary files in `folder`."""
    server = Server("127.0.0.1", 0, token, Settings(), Limits(**limits))
    thread = threading.Thread(target=server.run)
    with httpx.Client(base_url=server.url.partition("?")[0], timeout=120, trust_env=False) as client:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("tempfile.tempdir", str(folder))
            thread.start()
            client.get("/api/health")
        client.server = server
        # Unlike pathlib's, this glob passes over a folder that the server removes meanwhile.
        client.stored = lambda: [folder / name for name in glob("unmurk-serve-*/*/*", root_dir=folder)]  # noqa: PTH207
        try:
            yield client
        finally:
            server.should_exit = True
            thread.join()
    assert not list(folder.glob("unmurk-serve-*"))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with running(tmp_path_factory.mktemp("server")) as client:
        yield client


@pytest.fixture
def serve(tmp_path):
    """Start a server with a token or with limits of its own, and return a client of it."""
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(running(tmp_path, **options))


@pytest.fixture(scope="module")
def playwright():
    if WINE:
        pytest.skip("Playwright's driver does not start under Wine")
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def chromium(playwright):
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu", *OFFLINE.split()])


@pytest.fixture
def user(chromium, client):
    with visiting(chromium, client) as user:
        yield user


@pytest.fixture
def as_the_command_writes(tmp_path):
    def restore(content, strip_metadata=False, **settings):
        (tmp_path / "in.jpg").write_bytes(content)
        restore_file(tmp_path / "in.jpg", tmp_path / "out.jpg", Enhancer(**settings), FileOptions(strip_metadata))
        return (tmp_path / "out.jpg").read_bytes()

    return restore


@pytest.fixture(scope="session")
def encode():
    def to_bytes(pixels, format="PNG", **options):
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, format, **options)
        return file.getvalue()

    return to_bytes


@pytest.fixture(scope="session")
def decode():
    return lambda content: np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


@pytest.fixture(scope="session")
def dark_jpeg(encode, dark_photo):
    """As a camera would save it: on its side, with EXIF and a colour profile."""
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "A camera"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return encode(np.rot90(dark_photo), "JPEG", quality=95, exif=exif, icc_profile=profile)


@pytest.fixture(scope="session")
def dark_clip(tmp_path_factory, dark_jpeg):
    """Returns the bytes of a still scene that lasts so many frames."""
    folder = tmp_path_factory.mktemp("clips")
    Image.open(io.BytesIO(dark_jpeg)).resize((320, 240)).save(folder / "frame.png")

    def ffmpeg(arguments):
        subprocess.run(f"ffmpeg -v error -y {arguments}".split(), cwd=folder, check=True)

    ffmpeg("-loop 1 -i frame.png -frames 10 -pix_fmt yuv420p 10.mp4")

    def make(frames):
        ffmpeg(f"-stream_loop {frames // 10 - 1} -i 10.mp4 -c copy clip.mp4")
        return (folder / "clip.mp4").read_bytes()

    return make
