"""Measure `unmurk serve` on loopback.

python benchmarks/server.py load PHOTO       32 clients against `unmurk enhance`, on the same 96 files
python benchmarks/server.py preview PHOTO    from each step of a slider's drag to the new picture, in Chromium
"""

import http.client
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

UNMURK = [sys.executable, "-m", "unmurk"]
CLIENTS, FILES = 32, 96
OFFLINE = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
# Milliseconds from an input event until the frame that holds the new picture.
TIME_ONE_CHANGE = """([selector, value]) => new Promise((resolve) => {
    const started = performance.now(), input = document.querySelector(selector);
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => resolve(performance.now() - started));
    }).observe(document.querySelector(".layer.after"), { childList: true });
    input.value = value;
    input.dispatchEvent(new Event("input", { bubbles: true }));
})"""


@contextmanager
def serving() -> Iterator[tuple[str, psutil.Process]]:
    with subprocess.Popen([*UNMURK, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://(\S+)/", server.stdout.readline())[1], psutil.Process(server.pid)
        finally:
            server.terminate()


def ask(address: str, path: str, photo: bytes | None = None) -> bytes:
    head = b'--edge-of-part\r\nContent-Disposition: form-data; name="file"; filename="photo.jpg"\r\n\r\n'
    body = photo and head + photo + b"\r\n--edge-of-part--\r\n"
    with closing(http.client.HTTPConnection(address)) as connection:
        headers = {"Content-Type": "multipart/form-data; boundary=edge-of-part"}
        connection.request("POST" if photo else "GET", path, body, headers)
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return response.read()


def load(photo: Path) -> None:
    with TemporaryDirectory() as folder:
        Path(folder, "in").mkdir()
        for index in range(FILES):
            shutil.copyfile(photo, Path(folder, "in", f"{index}.jpg"))
        started = time.perf_counter()
        subprocess.run([*UNMURK, "enhance", "in", "-o", "out"], cwd=folder, check=True, capture_output=True)
        command_seconds, expected = time.perf_counter() - started, Path(folder, "out", "0.jpg").read_bytes()
    content, health, memory = photo.read_bytes(), [], []
    with serving() as (address, server), ThreadPoolExecutor(CLIENTS) as clients:
        ask(address, "/api/enhance", content)
        started = time.perf_counter()
        answers = [clients.submit(lambda: ask(address, "/api/enhance", content) == expected) for _ in range(FILES)]
        while not all(answer.done() for answer in answers):
            asked = time.perf_counter()
            ask(address, "/api/health")
            health.append(1000 * (time.perf_counter() - asked))
            memory.append(sum(each.memory_info().rss for each in (server, *server.children(True))) / 1e6)
            time.sleep(0.1)
        seconds = time.perf_counter() - started
    print(f"command: {FILES / command_seconds:.2f} photos/s")
    print(f"server: {FILES / seconds:.2f} photos/s ({command_seconds / seconds:.0%}), at most {max(memory):.0f} MB")
    print(f"health: median {median(health):.0f} ms, worst {max(health):.0f} ms")
    print(f"answers equal to the command's file: {sum(answer.result() for answer in answers)} of {FILES}")


def preview(photo: Path) -> None:
    from playwright.sync_api import sync_playwright

    sliders = ("strength", "exposure", "shadows", "dehaze", "white_balance")
    changes = {name: [(f"#{name}", step / 20) for step in range(4, 19)] for name in sliders}
    with serving() as (address, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE.split())
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(f"http://{address}/")
        page.set_input_files("#picker", photo)
        page.wait_for_selector("#viewer[aria-busy=false]:not(.blank)", timeout=120_000)
        for name, steps in changes.items():
            times = []
            for step in steps:
                page.wait_for_selector("#viewer:not(.blank, .stale)")
                times.append(page.evaluate(TIME_ONE_CHANGE, step))
            print(f"{name}: median {median(times):.0f} ms, worst {max(times):.0f} ms, of {len(times)} changes")
            page.click("#reset")


if __name__ == "__main__":
    {"load": load, "preview": preview}[sys.argv[1]](Path(sys.argv[2]))
