"""The pages. They are one empty shell, which the scripts fill from the API."""

from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.responses import FileResponse, RedirectResponse

from multisec.auth.models import Role
from multisec.i18n.catalog import LANGUAGES, load_catalog, translate
from multisec.web.guard import PERSON_COOKIE, SENSOR_COOKIE, Refusal, keys_of, router, set_cookie

pages = router("Pages")
pages.include_in_schema = False
owner = router("API", Role.OWNER)
ROUTERS = pages, owner

STATIC = Path(__file__).parent.parent / "static"
# Windows takes these from its registry, where they are often wrong.
TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".html": "text/html"}
FILES = {each.name: each for each in STATIC.iterdir() if each.suffix in TYPES}


@pages.get("/")
@pages.get("/phone")
@pages.get("/docs")
async def home(request: Request) -> Response:
    roles, path = {key.role for key in keys_of(request)}, request.url.path
    if not roles & {"/phone": {Role.SENSOR}, "/docs": {Role.OWNER}}.get(path, {Role.OWNER, Role.STAFF}):
        return RedirectResponse("/phone" if Role.SENSOR in roles else "/signin", 303)
    response = await shell()
    for cookie in {PERSON_COOKIE, SENSOR_COOKIE} & set(request.cookies):  # each visit renews them
        set_cookie(response, cookie, request.cookies[cookie])
    return response


@pages.get("/signin")
@pages.get("/setup")
@pages.get("/pair")
@pages.get("/reply")
async def shell() -> Response:
    return await static("index.html")


@pages.get("/static/wording.json")
async def wording() -> dict[str, list[str]]:
    return {term: [translate(term, language) for language in LANGUAGES] for term in load_catalog("en")["terms"]}


@pages.get("/static/{name}")
async def static(name: str) -> Response:
    if name not in FILES:
        raise Refusal(404, "No existe.", "There is no such file.")
    return FileResponse(FILES[name], media_type=TYPES[FILES[name].suffix])


@owner.get("/openapi.json", include_in_schema=False)
def schema(request: Request) -> dict[str, Any]:
    bearer = {"token": {"type": "http", "scheme": "bearer"}}
    described: dict[str, Any] = request.app.openapi()
    return described | {
        "security": [{"token": []}],
        "components": described["components"] | {"securitySchemes": bearer},
    }
