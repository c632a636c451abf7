"""An HTTPS client of the panel's API."""

import warnings

import requests
from urllib3.exceptions import InsecureRequestWarning

PASSWORD, PIN, DURESS_PIN = "contraseña canary", "2580", "7391"


class ApiClientMixin:
    def call(self, method, path, json=None, **params):
        """Assert a 2xx status and return the decoded JSON body."""
        response = self.request(method, path, json=json, params=params)
        assert response.status_code < 300, response.text
        return response.json() if response.content else None

    def pair_device(self, role, name, **options):
        link = self.call("POST", "/api/invitations", {"role": role, "name": name, **options})["link"]
        device = self.create_client()
        device.call("POST", "/api/pair", {"code": link.partition("#")[2]})
        return device


class PanelClient(ApiClientMixin, requests.Session):
    """One device, with its own cookies or bearer token."""

    def __init__(self, origin, token=None):
        super().__init__()
        self.origin, self.verify, self.trust_env = origin, False, False
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, path, **options):
        with warnings.catch_warnings(category=InsecureRequestWarning, action="ignore"):
            return super().request(method, self.origin + path, **{"timeout": 40, **options, "allow_redirects": False})

    def create_client(self):
        return PanelClient(self.origin)


def sign_in_owner(panel_link):
    """Complete the set-up, or sign in, and give the person Ana a PIN and a duress PIN."""
    origin, _, setup_code = panel_link.partition("/setup#")
    owner = PanelClient(origin)
    if setup_code:
        owner.call("POST", "/api/setup", {"code": setup_code, "password": PASSWORD})
    else:
        owner.call("POST", "/api/signin", {"password": PASSWORD})
    owner.call("PUT", "/api/people", {"name": "Ana", "pin": PIN, "duress_pin": DURESS_PIN})
    return owner
