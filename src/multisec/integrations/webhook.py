"""Calls a URL that the owner has configured."""

from pydantic import SecretStr

from multisec.errors import MultisecError
from multisec.i18n.faults import Fault, FaultCode

TIMEOUT_S = 4  # for the whole exchange


def call_webhook(url: SecretStr, method: str = "get") -> None:
    import requests  # slow to import, and most shops have no webhook

    from multisec.notifications.network_limits import limit_network

    try:
        with limit_network(TIMEOUT_S, max_body_bytes=0):
            response = requests.request(method, url.get_secret_value(), timeout=TIMEOUT_S)
    except requests.RequestException, ValueError:  # their texts quote the URL
        raise MultisecError(Fault(FaultCode.TIMEOUT)) from None
    if not response.ok:
        raise MultisecError(Fault(FaultCode.HTTP_ERROR, {"status": response.status_code}))
