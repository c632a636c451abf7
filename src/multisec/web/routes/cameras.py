"""Finding a camera, and trying it before it is added."""

from base64 import b64encode
from typing import Any

from pydantic import BaseModel, Field

from multisec.auth.models import Role
from multisec.sources import brands, onvif
from multisec.web.guard import Here, router
from multisec.web.listener import own_addresses
from multisec.web.pictures import jpeg

owner = router("Cameras", Role.OWNER)
ROUTERS = (owner,)


class Attempt(BaseModel):
    brand: str = Field(description=f"`onvif`, `url`, or one of {', '.join(brands.PATHS)}.")
    address: str = Field(min_length=1, max_length=500)
    user: str = Field("", max_length=100)
    password: str = Field("", max_length=200)


@owner.post("/api/cameras/find")
def find() -> list[dict[str, str]]:
    """Ask the shop's network for ONVIF cameras."""
    return [each._asdict() for each in onvif.discover(own_addresses())]


@owner.post("/api/cameras/try")
def try_camera(site: Here, given: Attempt) -> dict[str, Any]:
    """Picks the smallest stream of 720p or more. Its address holds the password, so a `ticket` stands for it."""
    login = given.user.strip(), given.password
    if given.brand == "onvif":
        urls = onvif.stream_urls(given.address.strip(), *login)
    else:
        urls = brands.stream_urls(given.brand, given.address.strip(), *login)
    url, image = brands.best_stream(urls)
    return {
        "ticket": site.camera_urls.issue(url),
        "size": image.shape[1::-1],
        "too_small": min(image.shape[:2]) < brands.LEAST_PX,
        "preview": f"data:image/jpeg;base64,{b64encode(jpeg(image, 960)).decode()}",
    }
