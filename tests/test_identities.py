import pytest

from multisec.config import Config
from multisec.config.identities import DeviceKind, DeviceRegistry


def reconcile_all(*versions):
    """Each version lists cameras as `name=address`, where the address `phone` is a paired phone."""
    registry = DeviceRegistry()
    for version in versions:
        pairs = (entry.split("=") for entry in version.split())
        cameras = [
            {"name": name, **({"device": "phone"} if address == "phone" else {"url": f"rtsp://{address}"})}
            for name, address in pairs
        ]
        registry = registry.reconcile(Config(cameras=cameras))
    return {
        name: registry.get_zone(registry.find_id(DeviceKind.SENSOR, name)) for name in registry.names_by_id.values()
    }


@pytest.mark.parametrize(
    ("versions", "expected_zones"),
    [
        (["a=1 b=2", "b=2 c=1"], {"c": 1, "b": 2}),
        (["a=1 b=2", "a=3 b=2"], {"a": 1, "b": 2}),
        (["a=1 b=2", "b=1 a=2"], {"b": 1, "a": 2}),
        (["a=1 b=2", "c=3 b=2"], {"c": 1, "b": 2}),
        (["a=1", "a=2 b=1"], {"b": 1, "a": 2}),
        (["a=1 b=2", "a=1", "a=1 c=3"], {"a": 1, "c": 3}),
        (["a=1 b=2", "", "d=2 a=1"], {"a": 1, "d": 2}),
        (["a=phone b=phone", "c=phone b=phone"], {"c": 1, "b": 2}),
        (["a=phone b=phone", "b=phone", "b=phone c=phone"], {"b": 2, "c": 3}),
    ],
)
def test_zone_follows_the_device_through_edits(versions, expected_zones):
    assert reconcile_all(*versions) == expected_zones


@pytest.mark.parametrize("method", ["panel", "file"])
def test_renamed_sensors_keep_their_token_bypass_and_rule(start_site, method):
    site = start_site(rules={"person": {"sources": ["till"]}})
    phone = site.owner.pair_device("sensor", "store")
    token = site.owner.call("POST", "/api/tokens", {"name": "back", "role": "sensor"})["token"]
    site.owner.call("POST", "/api/bypass", {"name": "door", "on": True})
    renames = {"cameras": ["till"], "microphones": ["store"], "contacts": ["door", "back"]}
    if method == "panel":
        for section, names in renames.items():
            for name in names:
                site.owner.call("PATCH", f"/api/settings/{section}", {"name": name.upper()}, name=name)
    else:
        text = site.config_path.read_text()
        for name in ("till", "store", "door", "back"):
            text = text.replace(f'"{name}"', f'"{name.upper()}"')
        site.edit_config_file(text)
    site.restart()
    site.arm()
    assert (phone.call("GET", "/api/phone")["name"], site.get_status()["bypassed"]) == ("STORE", ["DOOR"])
    assert site.owner.create_client().post("/api/contact", headers={"Authorization": f"Bearer {token}"}).is_success
    site.detect("person", "TILL", times=3)
    assert site.get_logged_labels("alarm") == ["door_open", "person"]
