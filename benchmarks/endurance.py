"""Pipe an hour of small, dark, noisy frames with sound through the command, and watch its memory.

python benchmarks/endurance.py [--minutes 60] [--fps 10] [OPTION OF THE COMMAND...]

The frames come as fast as they are taken. Memory is read from Linux's /proc.
"""

import argparse
import subprocess
import sys

import av
from live import megabytes

from unmurk.cli.commands.enhance import SAMPLE

SCENE = "scale=96:64,format=yuv420p,loop=-1:1,noise=c0s=6:c0f=t"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--fps", type=int, default=10)
    arguments, options = parser.parse_known_args()
    sources = "-r", str(arguments.fps), "-i", SAMPLE, "-f", "lavfi", "-i", "sine=r=8000"
    raw = "-vf", SCENE, "-t", str(60 * arguments.minutes), "-c:v", "rawvideo", "-c:a", "pcm_s16le", "-f", "nut", "-"
    command = sys.executable, "-m", "unmurk", "enhance", "-", *options
    with (
        subprocess.Popen(["ffmpeg", "-nostdin", "-v", "error", *sources, *raw], stdout=subprocess.PIPE) as camera,
        subprocess.Popen(command, stdin=camera.stdout, stdout=subprocess.PIPE) as process,
        av.open(process.stdout, "r") as result,
    ):
        count = round(60 * arguments.minutes * arguments.fps)
        for number, _ in enumerate(result.demux(video=0)):
            if number % (count // 10) == count // 20:
                print(f"minute {number / arguments.fps / 60:4.1f}: {megabytes(process)} MB", flush=True)


if __name__ == "__main__":
    main()
