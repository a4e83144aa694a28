"""The `unmurk` command: parse, call, show."""

import gc
import logging
import os
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from unmurk.cli import commands
from unmurk.cli.wildcards import expanded
from unmurk.errors import UnmurkError, UsageError
from unmurk.terminal import printable_message


class _Commands(click.Group):
    """Imports only the command that was asked for, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        # Windows' shells leave wildcards to the program. Click would expand them in every argument, even in --include.
        for parameter in command.params if sys.platform == "win32" else ():
            if parameter.nargs == -1:
                parameter.callback = lambda _context, _parameter, values: tuple(expanded(values))
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException as error:  # Click quotes arguments as they are, and a wildcard gives any name.
            if not isinstance(error, click.exceptions.NoArgsIsHelpError):
                error.message = printable_message(error.message)  # type: ignore[misc]
            raise


class _PrintableLog(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable_message(super().formatMessage(record))


@click.group(cls=_Commands, context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
@click.version_option(package_name="unmurk", message="%(prog)s %(version)s")
@click.option("--debug", is_flag=True, help="Log what is decided, and the tracebacks of failures.")
def _unmurk(debug: bool) -> None:
    """Make dark or hazy photos and videos clear."""
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableLog("%(name)s: %(message)s" if debug else "%(message)s"))
    handler.setLevel(logging.DEBUG if debug else logging.WARNING)
    logging.lastResort = handler  # Unlike a handler on the root, it leaves libraries that have their own alone.
    if debug:
        logging.getLogger("unmurk").setLevel(logging.DEBUG)


def main() -> None:
    """Run the command. The exit status is 1 after a failure and 2 after wrong usage."""
    # Imports make many objects and no garbage. Searching them, on the way and at exit, takes as long as a small photo.
    gc.set_threshold(50_000)
    if sys.argv[1:2] == ["enhance"]:  # NumPy's BLAS threads would spin on the other cores as they start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        _unmurk(prog_name="unmurk", max_content_width=120, windows_expand_args=False)
    except (UnmurkError, OSError) as error:
        click.echo(printable_message(f"unmurk: {error}"), err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        gc.freeze()
