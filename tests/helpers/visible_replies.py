"""Collects all that the panel's API shows without "Show threats"."""

import io
import re
import zipfile

RANDOM_TOKEN = re.compile(
    r"\d{8}-\d{6}-[0-9a-f]{6}|\d{6}-[0-9a-f]{6}|(?<=\"id\": \")[0-9a-f]{8}\b|(?<=\"id\":\")[0-9a-f]{8}\b"
)
# It counts from the last commit before a crash, whatever caused that commit.
DOWNTIME = re.compile(r"(unguarded.{0,80}?)\d+ s\b")
# These read nothing that an alarm changes, and hold ids, ports or paths that differ between two sites.
ALARM_INDEPENDENT_PATHS = {"/api/settings", "/api/keys", "/api/people", "/api/devices"}


def list_get_paths(owner):
    """Every GET route of the API that takes no path parameter, so that a new route is compared too."""
    paths = owner.call("GET", "/openapi.json")["paths"]
    return [
        path
        for path, methods in paths.items()
        if "get" in methods and "{" not in path and path not in ALARM_INDEPENDENT_PATHS
    ]


def collect_visible_replies(site, paths):
    """Return each reply by path. A random id is replaced by the order of its first appearance."""
    numbers = {}

    def normalize(text):
        text = DOWNTIME.sub(r"\1", text)
        return RANDOM_TOKEN.sub(lambda match: f"#{numbers.setdefault(match[0], len(numbers))}", text)

    def read_reply(path):
        response = site.owner.get(path)
        if response.headers["content-type"] == "application/zip":
            archive = zipfile.ZipFile(io.BytesIO(response.content))
            return [(normalize(name), normalize(archive.read(name).decode("latin-1"))) for name in archive.namelist()]
        return response.status_code, normalize(response.content.decode("latin-1"))

    replies = {path: read_reply(path) for path in paths}
    events = site.owner.call("GET", "/api/events", last=1000)
    replies["older events"] = read_reply(f"/api/events?before={events[len(events) // 2]['id']}")
    incident_ids = {incident["id"] for incident in site.owner.call("GET", "/api/incidents")}
    for incident_id in sorted(incident_ids | {event["incident"] for event in events} - {""}, key=normalize)[-3:]:
        for path in (f"/api/incidents/{incident_id}", f"/api/incidents/{incident_id}/export"):
            replies[normalize(path)] = read_reply(path)
    status = site.owner.post("/api/pc/status", headers={"Authorization": f"Bearer {site.site.pc_token}"})
    return replies | {"status": status.text}
