"""Measure the delay that the command adds to a live source, the frames that it loses, and whether its memory grows.

python benchmarks/live.py [--seconds 20] [--height 720] [--fps 30] [OPTION OF THE COMMAND...]

A camera on loopback sends dark, noisy JPEGs that show their numbers. The delay runs from sending a frame to receiving
its H.264 from the command's pipe. The first quarter of the run is left out. Memory is read from Linux's /proc.
"""

import argparse
import io
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import av
import numpy as np
from PIL import Image
from skimage import data

BITS = 6  # Of a frame's number, each a white or black square along the top.


def numbered_jpegs(height: int) -> list[bytes]:
    scene = np.asarray(Image.fromarray(data.coffee()).resize((height * 16 // 9, height))) / 6
    random, side, frames = np.random.default_rng(0), height // 16, []
    for number in range(2**BITS):
        pixels = (scene + random.integers(0, 8, (*scene.shape[:2], 1))).astype(np.uint8)
        for bit in range(BITS):
            pixels[:side, bit * side : (bit + 1) * side] = 255 * (number >> bit & 1)
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
        frames.append(file.getvalue())
    return frames


def number_of(frame: av.VideoFrame) -> int:
    side, luma = frame.height // 16, frame.planes[0]
    row = np.frombuffer(luma, np.uint8, frame.width, side // 2 * luma.line_size)
    return sum(int(row[bit * side + side // 2] > 150) << bit for bit in range(BITS))


def camera(jpegs: list[bytes], fps: float, sent: dict[int, float]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=f\r\n\r\n")
            start = time.monotonic()
            with suppress(OSError):
                for tick in count():
                    time.sleep(max(start + tick / fps - time.monotonic(), 0))
                    jpeg, sent[tick % len(jpegs)] = jpegs[tick % len(jpegs)], time.monotonic()
                    self.wfile.write(b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
                    self.wfile.write(jpeg + b"\r\n")

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def megabytes(process: subprocess.Popen[bytes]) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--height", type=int, default=720)
    parser.add_argument("--fps", type=float, default=30)
    arguments, options = parser.parse_known_args()
    sent: dict[int, float] = {}
    url = f"http://127.0.0.1:{camera(numbered_jpegs(arguments.height), arguments.fps, sent).server_port}"
    # FLV states each packet's size, so its reader need not wait for the next one.
    command = [sys.executable, "-m", "unmurk", "enhance", url, "-o", "-", "--format", "flv", *options]
    delays, memory = [], []
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, env=environment) as process:
        with av.open(process.stdout, "r", "flv", container_options={"probesize": "32"}) as result:
            result.streams.video[0].cctx.thread_type, start = "NONE", time.monotonic()
            for packet in result.demux(video=0):
                now, frames = time.monotonic(), packet.decode()
                if now > start + arguments.seconds / 4:
                    delays += [1000 * (now - sent[number_of(frame)]) for frame in frames]
                    memory.append(megabytes(process))
                if now > start + arguments.seconds:
                    break
        process.terminate()
        process.communicate()
    print(f"{len(delays) / (0.75 * arguments.seconds):.1f} of {arguments.fps:g} frames a second")
    print("delay: median {:.0f} ms, 95% under {:.0f} ms".format(*np.percentile(delays, [50, 95])))
    print(f"memory: {memory[0]} MB, then {memory[len(memory) // 2]} MB, and {memory[-1]} MB at the end")


if __name__ == "__main__":
    main()
