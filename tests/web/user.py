"""What a user does and sees on the page."""

import io
import re
import zipfile
from base64 import b64decode
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from web.proxy import proxy_to

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


class User:
    def __init__(self, page, proxy):
        self.page, self.proxy = page, proxy
        self.rows, self.statuses, self.messages = map(page.locator, ("#files li", "#files .status", "#messages"))

    def pick(self, files):
        self.page.set_input_files("#picker", [{"name": name, "mimeType": "", "buffer": data} for name, data in files])

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def open(self, index):
        self.rows.nth(index).locator(".open").click()

    def slider(self, name):
        return self.page.get_by_role("slider", name=name, exact=True)

    def wait_for_uploads(self, count):
        expect(self.page.locator(".thumbnail img")).to_have_count(count)

    def expect_statuses(self, *patterns):
        expect(self.statuses).to_have_text([re.compile(pattern) for pattern in patterns])

    def settle(self):
        self.page.wait_for_selector("#viewer[aria-busy=false]:not(.blank)")

    def after(self):
        """The pixels of the finished preview, at its own size."""
        self.settle()
        return as_shown(self.page.get_by_alt_text("After"))

    def saved_by(self, action):
        with self.page.expect_download() as started:
            action()
        return started.value.suggested_filename, started.value.path().read_bytes()

    def download(self, button="Download"):
        return self.saved_by(self.button(button).click)


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_shown(element):
    """An image element's pixels in sRGB, as the browser converts them."""
    script = """(image) => {
        const canvas = document.createElement("canvas");
        [canvas.width, canvas.height] = [image.naturalWidth, image.naturalHeight];
        canvas.getContext("2d").drawImage(image, 0, 0);
        return canvas.toDataURL().split(",")[1];
    }"""
    return np.asarray(Image.open(io.BytesIO(b64decode(element.evaluate(script)))).convert("RGB"))


@contextmanager
def visiting(browser, client):
    """A new user of this server. Their page must throw nothing, and load nothing from elsewhere."""
    with (
        proxy_to(client.base_url.port) as proxy,
        browser.new_context(viewport={"width": 1300, "height": 700}) as context,
    ):
        page, errors, asked = context.new_page(), [], []
        context.set_default_timeout(PATIENCE_MS)
        page.on("request", lambda request: asked.append(request.url.removeprefix("blob:")))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(proxy.url)
        yield User(page, proxy)
        assert not errors
        assert [url for url in asked if not url.startswith((proxy.url, "data:"))] == []
