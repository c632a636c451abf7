"""Serves the panel, on a thread beside the alarm."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from threading import Thread

import uvicorn

from multisec.errors import MultisecError
from multisec.storage.files import write_atomically
from multisec.web import control
from multisec.web.app import make_app
from multisec.web.certificate import Certificate
from multisec.web.listener import Listener
from multisec.web.site import Site

# Their lines would come between the shop's, and may quote what a request held.
for name in ("uvicorn.error", "asyncio"):
    logging.getLogger(name).disabled = True


@contextmanager
def serve(site: Site, listener: Listener, certificate: Certificate, warn: Callable[[str], None]) -> Iterator[None]:
    settings = uvicorn.Config(
        make_app(site),
        ssl_certfile=certificate.file,
        ssl_keyfile=certificate.key,
        loop="asyncio",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(settings)
    thread = Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    host, port = listener.getsockname()[:2]
    host = host if not ip_address(host).is_unspecified else "::1" if ":" in host else "127.0.0.1"
    endpoint = {"host": host, "port": port, "token": site.pc_token, "fingerprint": certificate.fingerprint}
    for file in control.iterate_endpoint_paths(site.data.path):
        with suppress(MultisecError):
            write_atomically(file, json.dumps(endpoint).encode())
            break
    else:
        warn(f"{site.data.path} cannot be written, so `arm`, `disarm` and `status` will not find this service.")
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()
        server.should_exit = server.force_exit = True
        thread.join(2)
