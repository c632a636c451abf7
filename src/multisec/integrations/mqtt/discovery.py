"""Describes the shop's entities to Home Assistant."""

import re
from hashlib import sha256
from typing import Any

from multisec.config import Config, Mqtt
from multisec.config.identities import DeviceKind, DeviceRegistry, get_key
from multisec.i18n.catalog import translate

DETECTION_S = 10  # how long a detection's sensor stays on
COMMAND = '{"action": "{{ action }}", "code": {{ (code or "") | string | tojson }}}'


def slug(name: str) -> str:
    """For topics and ids. Names that differ only in other signs must not share one."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    return plain if plain == name else f"{plain}_{sha256(name.encode()).hexdigest()[:6]}"


def shown_labels(config: Config) -> list[str]:
    """All that rules act on, but for what raises a covert alarm by itself."""
    rules = config.rules.values()
    secret = {label for rule in rules if rule.need == 1 and rule.is_covert for label in rule.labels}
    return sorted({label for rule in rules for label in rule.labels} - secret)


def entities(config: Config, mqtt: Mqtt, registry: DeviceRegistry) -> dict[str, dict[str, Any]]:
    """By the topic of each one's description."""
    node = slug(mqtt.topic)

    def entity(component: str, path: str, name: str | None, **more: Any) -> tuple[str, dict[str, Any]]:
        key = path.replace("/", "_")
        return f"{mqtt.discovery}/{component}/{node}/{key}/config", {
            "name": name,
            "unique_id": f"{node}_{key}",
            "state_topic": f"{mqtt.topic}/{path}",
            "availability_topic": f"{mqtt.topic}/availability",
            "device": {"identifiers": [node], "name": config.name, "model": "multisec"},
            **more,
        }

    panel = entity(
        "alarm_control_panel",
        "state",
        None,
        command_topic=f"{mqtt.topic}/command",
        command_template=COMMAND,
        code="REMOTE_CODE",
        code_arm_required=False,
        supported_features=["arm_away"],
    )
    detections = (
        entity("binary_sensor", f"detection/{slug(label)}", translate(label, config.language), off_delay=DETECTION_S)
        for label in shown_labels(config)
    )
    # The entity's id follows the sensor's id, so that Home Assistant keeps its history after a rename.
    health = (
        entity(
            "binary_sensor",
            f"trouble/{slug(get_key(registry.find_id(DeviceKind.SENSOR, zone.name)))}",
            zone.name,
            device_class="problem",
            state_topic=f"{mqtt.topic}/trouble/{slug(zone.name)}",
        )
        for zone in config.zones
    )
    covert = entity(
        "binary_sensor",
        "covert",
        translate("covert", config.language),
        device_class="safety",
        value_template="ON",
        json_attributes_topic=f"{mqtt.topic}/covert",
        off_delay=round(config.timing.covert_hold_s),
    )
    return dict([panel, *detections, *health, *[covert] * mqtt.covert])
