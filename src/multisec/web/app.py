"""Puts the routes together, and words their errors."""

import math
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from multisec.auth.limits import RateLimitError
from multisec.errors import MultisecError, get_fault
from multisec.web.guard import Refusal, language_of
from multisec.web.routes import alarm, cameras, door, history, live, pages, people, phones, replies, settings
from multisec.web.site import Site

MODULES = alarm, live, phones, history, cameras, settings, people, door, replies, pages
HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
ABOUT = "Send `Authorization: Bearer TOKEN`, with a token from the panel's settings."


def make_app(site: Site) -> ASGIApp:
    app = FastAPI(title="multisec", version=version("multisec"), description=ABOUT, openapi_url=None)
    app.state.site = site
    for module in MODULES:
        for router in module.ROUTERS:
            app.include_router(router)
    for kind in (Refusal, RateLimitError, MultisecError, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)

    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            await send({**message, "headers": [*message["headers"], *HEADERS]} if "status" in message else message)

        await app(scope, receive, add)

    return with_headers


async def _explain(request: Request, error: Exception) -> JSONResponse:
    """Never quotes the request, which may hold a password."""
    language, headers = language_of(request), {}
    if isinstance(error, RateLimitError):
        wait = headers["Retry-After"] = str(math.ceil(error.retry_after_s))
        error = Refusal(429, f"Demasiados intentos. Espere {wait} s.", f"Too many attempts. Wait {wait} s.")
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field, problem = first["loc"][-1], first["msg"].removeprefix("Value error, ")
        error = Refusal(422, f"Revise el dato «{field}»: {problem}.", f"Check `{field}`: {problem}.")
    if isinstance(error, Refusal):
        return JSONResponse({"detail": error.spanish if language == "es" else error.english}, error.status, headers)
    return JSONResponse({"detail": get_fault(error).render(language)}, 400 if isinstance(error, MultisecError) else 500)
