"""Let tests under Wine call Linux's ffmpeg, ffprobe and exiftool, which only make their files and read them back.

    python linux_tool.py FOLDER NAME...    makes FOLDER/NAME.exe for each name

Wine starts a Linux program, but gives it no pipes and cannot wait for it. So its streams and status go through files.
"""

import os
import re
import shlex
import sys
import time
from pathlib import Path


def linux_paths(text: object) -> str:
    """Wine's drive Z: is Linux's root."""
    return re.sub(r"(?i)\bZ:[\\/].*", lambda path: path[0][2:].replace("\\", "/"), str(text))


def run() -> int:
    program, arguments = Path(sys.argv[0]), sys.argv[1:]
    folder = program.with_name(f"{program.stem}-{os.getpid()}-{time.time_ns()}")
    folder.mkdir()
    reads = "-" in arguments[:-1]  # As the last argument, it is ffmpeg's output.
    (folder / "in").write_bytes(sys.stdin.buffer.read() if reads else b"")
    command, there = shlex.join([program.stem, *map(linux_paths, arguments)]), shlex.quote(linux_paths(folder))
    script = f"{command} <{there}/in >{there}/out 2>{there}/err; echo $? >{there}/end; mv {there}/end {there}/status"
    (folder / "script").write_bytes(script.encode())
    # Without the last dot, .exe would be added to the name.
    os.spawnv(os.P_NOWAIT, r"Z:\bin\sh.", ["sh", f'"{linux_paths(folder / "script")}"'])
    while not (folder / "status").exists():
        time.sleep(0.02)
    sys.stdout.buffer.write((folder / "out").read_bytes())
    sys.stderr.buffer.write((folder / "err").read_bytes())
    status = int((folder / "status").read_text())
    for file in folder.iterdir():
        file.unlink()
    folder.rmdir()
    return status


def make_launchers(folder: str, names: list[str]) -> None:
    """As pip makes them for a package's commands. They import this file from beside them."""
    from distlib.scripts import ScriptMaker

    Path(folder, "linux_tool.py").write_bytes(Path(__file__).read_bytes())
    maker = ScriptMaker(None, folder)
    maker.variants, maker.executable = {""}, str(Path(sys.base_prefix, "python.exe"))
    maker.script_template = "import os, sys\nsys.path[0] = os.path.dirname(sys.argv[0])\n" + maker.script_template
    maker.make_multiple([f"{name} = linux_tool:run" for name in names], {"interpreter_args": ["-I", "-S"]})


if __name__ == "__main__":
    make_launchers(sys.argv[1], sys.argv[2:])
