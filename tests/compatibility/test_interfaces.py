"""Every name, flag, route, field and topic of the release ed2eee8 still exists. Additions are allowed."""

import json
from pathlib import Path

import pytest
from helpers import interfaces

RELEASED = json.loads((Path(__file__).parent / "ed2eee8/interfaces.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ["python_names", "cli_flags", "scan_fields"])
def test_released_interface_is_kept(name):
    assert set(RELEASED[name]) - set(getattr(interfaces, f"describe_{name}")()) == set()


def test_no_parameter_has_become_required():
    released_names = {line.partition("(")[0] for line in RELEASED["python_names"]}
    added = set(interfaces.describe_python_names()) - set(RELEASED["python_names"])
    assert [line for line in added if line.endswith("required)") and line.partition("(")[0] in released_names] == []


def test_released_routes_json_fields_and_mqtt_discovery_are_kept(tmp_path, broker, inbox):
    current = interfaces.describe_running_service(tmp_path, broker, inbox)
    assert {name: set(RELEASED[name]) - lines for name, lines in current.items()} == {name: set() for name in current}
