"""How `arm`, `disarm` and `status` reach the running service.

Whoever can read the data folder can read its token, and so has the authority of the PC's command line.
"""

import json
import os
import ssl
import warnings
from collections.abc import Iterator
from hashlib import sha256
from http import HTTPStatus
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any

from platformdirs import user_runtime_path

from multisec.errors import MultisecError

FILE = "service.json"


def iterate_endpoint_paths(data_directory: Path) -> Iterator[Path]:
    """Where a service says how to reach it. The second is for a data directory on a full or read-only disk."""
    yield data_directory / FILE
    digest = sha256(os.fsencode(data_directory.resolve())).hexdigest()[:16]
    with warnings.catch_warnings(action="ignore"):  # platformdirs warns where XDG_RUNTIME_DIR is not set
        runtime_directory = user_runtime_path("multisec", appauthor=False)
    yield runtime_directory / f"{digest}.json"


def ask(folder: Path, name: str) -> dict[str, Any] | None:
    """The service's status after `arm`, `disarm` or `status`, or None if none runs from that folder."""
    return next(filter(None, (_send_request(path, name) for path in iterate_endpoint_paths(folder))), None)


def _send_request(endpoint_path: Path, name: str) -> dict[str, Any] | None:
    # No authority has signed its certificate. It is known by its fingerprint, before the token is sent.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        service = json.loads(endpoint_path.read_bytes())
        connection = HTTPSConnection(service["host"], service["port"], timeout=10, context=context)
        try:
            connection.connect()
            if sha256(connection.sock.getpeercert(binary_form=True) or b"").hexdigest() != service["fingerprint"]:
                return None
            connection.request("POST", f"/api/pc/{name}", headers={"Authorization": f"Bearer {service['token']}"})
            with connection.getresponse() as response:
                return dict(json.load(response)) if response.status == HTTPStatus.OK else None
        finally:
            connection.close()
    except PermissionError:
        raise MultisecError(
            f"You may not read {endpoint_path.parent}. Use the account that started `multisec run`."
        ) from None
    except OSError, HTTPException, ValueError, KeyError:
        return None
