"""The page's main path in Firefox. Playwright drives only its own builds of that, so this uses Selenium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from web.proxy import proxy_to
from web.user import unzipped


@pytest.fixture
def firefox(tmp_path):
    options = webdriver.FirefoxOptions()
    path = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or pytest.skip("firefox-esr is not on PATH")
    driver = shutil.which("geckodriver") or pytest.skip("geckodriver is not on PATH")
    options.binary_location = path
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)  # The folder that is named next.
    options.set_preference("browser.download.dir", str(tmp_path / "saved"))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.set_window_size(1300, 800)
        browser.implicitly_wait(60)
        yield browser


def test_the_main_path(firefox, client, dark_jpeg, dark_clip, as_the_command_writes, tmp_path, eventually):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def saved(name):
        path = tmp_path / "saved" / name
        eventually(lambda: path.exists() and path.stat().st_size and not list(path.parent.glob("*.part")))
        return path.read_bytes()

    files = {"night.jpg": dark_jpeg, "clip.mp4": dark_clip(10)}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with proxy_to(client.base_url.port) as proxy:
        firefox.get(proxy.url)
        find("#picker").send_keys("\n".join(str(tmp_path / name) for name in files))
        find("#files [data-state=ready]")
        find("#viewer[aria-busy=false]:not(.blank)")
        with proxy.fault("drop"):
            find("#strength").send_keys(Keys.END)
            assert "out of reach" in find(".message").text
        find("#viewer[aria-busy=false]:not(.blank, .failed)")
        firefox.refresh()
        find("#viewer[aria-busy=false]:not(.blank, .failed)")
        assert (find("#strength").get_property("value"), find("#after-tag").text) == ("1.5", "After")

        find("#files .actions button").click()
        assert find("video:not([hidden])").get_property("videoWidth") == 320
        find("#player button").click()
        find("#download").click()
        assert saved("night_unmurk.jpg") == as_the_command_writes(dark_jpeg, strength=1.5)
        find("#download-all").click()
        assert set(unzipped(saved("unmurk.zip"))) == {"night_unmurk.jpg", "clip_unmurk.mp4"}
        assert proxy.count("POST /uploads$") == 2
