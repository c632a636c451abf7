"""Checks each request before its route, or even its body, is looked at."""

import secrets
from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute

from multisec.auth.models import Key, Role
from multisec.web.site import Site

MOST_BYTES = 64_000
# A phone may be both a sensor and someone's remote, so each has a cookie.
PERSON_COOKIE, SENSOR_COOKIE = "__Host-multisec", "__Host-multisec-sensor"
ALARM_PATHS = "/api/panic", "/api/disarm", "/api/contact"
COOKIE_S = 400 * 86400  # the most that browsers allow


class Refusal(Exception):
    def __init__(self, status: int, spanish: str, english: str) -> None:
        self.status, self.spanish, self.english = status, spanish, english


async def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _key_of(request: Request) -> Key:
    key: Key = request.state.key
    return key


async def _language(request: Request) -> str:
    return language_of(request)


Here = Annotated[Site, Depends(site_of)]
Caller = Annotated[Key, Depends(_key_of)]
Language = Annotated[str, Depends(_language)]


def language_of(request: Request) -> str:
    return "es" if request.headers.get("accept-language", "").startswith("es") else "en"


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def bearer_of(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def keys_of(request: Request) -> list[Key]:
    tokens = bearer_of(request), request.cookies.get(PERSON_COOKIE), request.cookies.get(SENSOR_COOKIE)
    return [key for token in tokens if token and (key := request.app.state.site.accounts.find_key(token))]


def set_cookie(response: Response, name: str, value: str) -> None:
    """Lax, or a page opened from a QR code would come without it. `_check_origin` stops other sites."""
    response.set_cookie(name, value, COOKIE_S if value else 0, secure=True, httponly=True, samesite="lax")


def router(tag: str, *roles: Role, most_bytes: int = MOST_BYTES, for_pc: bool = False) -> APIRouter:
    """Every route is made through this. With no role it is open, and must check a code or a password itself."""

    class Route(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                _admit(request, roles, for_pc)
                _check_size(request, most_bytes)
                return await handle(request)

            return guarded

    return APIRouter(route_class=Route, tags=[tag], include_in_schema=not for_pc)


def _admit(request: Request, roles: tuple[Role, ...], for_pc: bool) -> None:
    site: Site = request.app.state.site
    if for_pc and is_same(bearer_of(request), site.pc_token):
        return
    keys = keys_of(request)
    key = request.state.key = next((each for each in keys if each.role in roles), None)
    # By key where there is one: behind a tunnel, a stranger shares the owner's address.
    limiter = site.alarm_requests if key and request.url.path in ALARM_PATHS else site.requests
    limiter.spend((key or keys[0]).id if keys else address_of(request))
    if (roles or for_pc) and not keys:
        raise Refusal(401, "Inicie sesión.", "Sign in, or send a token.")
    if (roles or for_pc) and not key:
        raise Refusal(403, "Este dispositivo no tiene permiso.", "This device may not do that.")
    _check_origin(request)


def _check_origin(request: Request) -> None:
    """Another site may link to a page, and do nothing else."""
    fetched_from, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if fetched_from:
        is_own = fetched_from in ("same-origin", "none")
    else:
        outside = request.app.state.site.runtime.config.panel.address
        is_own = origin in (None, f"https://{request.headers.get('host')}", f"https://{urlsplit(outside).netloc}")
    if not is_own and (request.method != "GET" or request.url.path.startswith("/api/")):
        raise Refusal(403, "La petición viene de otro sitio.", "The request comes from another site.")


def _check_size(request: Request, most_bytes: int) -> None:
    if "transfer-encoding" in request.headers:
        raise Refusal(411, "Falta Content-Length.", "Send a Content-Length.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        limit = f"{most_bytes // 1000} kB"
        raise Refusal(413, f"Es demasiado grande: el límite es {limit}.", f"It is too large: the limit is {limit}.")
