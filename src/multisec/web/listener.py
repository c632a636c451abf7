"""The panel's port, and the address at which phones find it."""

import os
import socket
from collections import Counter
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import ifaddr

from multisec.errors import MultisecError

USUAL_PORT = 8443
MOST_CONNECTIONS = 200
VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vboxnet")


class Listener(socket.socket):
    """A flood of idle connections must neither lock the owner out nor take the files that alarms need."""

    clients: list[tuple[str, socket.socket]]

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.clients = [*(each for each in self.clients if each[1].fileno() >= 0), (address[0], connection)]
        if len(self.clients) > MOST_CONNECTIONS:
            ((greediest, _),) = Counter(host for host, _ in self.clients).most_common(1)
            self.clients.remove(oldest := next(each for each in self.clients if each[0] == greediest))
            with suppress(OSError):
                oldest[1].shutdown(socket.SHUT_RDWR)
        return connection, address


def listen(host: str, port: int | None) -> Listener:
    """With no port given and the usual one taken, any will do: the shop must be guarded."""
    listener = Listener(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.clients = []
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")  # Windows would share the port
    try:
        listener.bind((host, USUAL_PORT if port is None else port))
        listener.listen(64)
    except OSError as error:
        listener.close()
        if port is None:
            return listen(host, 0)
        raise MultisecError(f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port.") from None
    return listener


def own_addresses() -> list[str]:
    """This PC's IPv4 addresses, the likeliest to be on the shop's network first."""
    adapters = (each for each in ifaddr.get_adapters() if not each.nice_name.startswith(VIRTUAL))
    found = [ip_address(each.ip) for adapter in adapters for each in adapter.ips if isinstance(each.ip, str)]
    usable = (each for each in found if not (each.is_loopback or each.is_link_local))
    return [str(each) for each in sorted(usable, key=lambda each: (not each.is_private, each.packed[0] != 192))]


def origin_of(listener: Listener) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = next(iter(own_addresses()), "127.0.0.1")
    return f"https://{f'[{host}]' if ':' in host else host}:{port}"
