"""`unmurk serve`: the web page and the HTTP API."""

from typing import Any

import click
from click import option

from unmurk.cli import options
from unmurk.errors import needs_extra
from unmurk.settings import CONTROLS, Settings
from unmurk.web.limits import Limits

_COUNT = click.IntRange(1)
# What a request cannot choose: where the work is done, and the folders of models.
_SERVERS_OWN = [each for each in CONTROLS.values() if not each.changes_pixels or (each.takes_path and each.choices)]


@click.command()
@option("--port", type=click.IntRange(0, 65535), default=8765, help="0 takes any free port.")
@option("--host", default="127.0.0.1", help="The address to listen on. Any but loopback needs a token.")
@option(
    "--token", envvar="UNMURK_TOKEN", show_envvar=True, help="Clients must show this. One is made if --host needs it."
)
@options.controls(_SERVERS_OWN)
@option("--max-upload-mb", type=_COUNT, default=Limits.upload_bytes // 10**6, help="The largest upload.")
@option("--max-megapixels", type=_COUNT, default=Limits.pixels // 10**6, help="The largest picture or frame.")
@option("--max-disk-gb", type=_COUNT, default=Limits.disk_bytes // 10**9, help="Room for temporary files.")
@option("--max-requests", type=_COUNT, default=Limits.requests, help="Requests in hand; more get status 503.")
def command(
    port: int,
    host: str,
    token: str | None,
    max_upload_mb: int,
    max_megapixels: int,
    max_disk_gb: int,
    max_requests: int,
    **controls: Any,
) -> None:
    """Start the web page and the HTTP API, and print their address.

    A model that is named here is the default for every request whose task it suits.
    """
    from unmurk import Enhancer

    with needs_extra("serve"):
        from unmurk.web.server import Server

    settings = Settings(**controls)
    Enhancer.from_settings(settings)  # A wrong model or device is refused here, once.
    limits = Limits(max_upload_mb * 10**6, max_megapixels * 10**6, max_disk_gb * 10**9, max_requests)
    server = Server(host, port, token, settings, limits)
    click.echo(f"unmurk is at {server.url} (Ctrl-C stops it)")
    server.run()
