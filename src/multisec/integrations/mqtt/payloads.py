"""Parses the payloads that arrive over MQTT."""

import json
from typing import Any

from multisec.config import Contact

MAX_PAYLOAD_BYTES = 10_000
OFFLINE_VALUES = frozenset({"offline", "unavailable", "unknown"})


def parse_command(payload: bytes) -> tuple[str, str] | None:
    """Return `arm` or `disarm`, and the PIN."""
    content = _decode_payload(payload)
    action, pin = (content.get("action"), content.get("code")) if isinstance(content, dict) else (content, "")
    label = {"ARM_AWAY": "arm", "DISARM": "disarm"}.get(str(action))
    return (label, str(pin or "")) if label else None


def parse_contact_value(contact: Contact, payload: bytes, is_duress: bool) -> bool | None:
    """Return whether the contact is active, or None if the payload does not say."""
    content = _decode_payload(payload)
    # Zigbee2MQTT's buttons report each kind of press as an `action`. On a panic button, every kind counts.
    is_action_default = is_duress and contact.key in ("", "action") and "active" not in contact.model_fields_set
    if is_action_default and isinstance(content, dict) and content.get("action"):
        return True
    value = _get_scalar(content, contact.key)
    is_active = value in (active.casefold() for active in contact.active)
    return is_active if is_active or (value and value not in OFFLINE_VALUES) else None


def parse_availability(payload: bytes, key: str) -> bool | None:
    """Return whether a device is online, or None if the payload does not say. `key` applies to a JSON object."""
    content = _decode_payload(payload)
    value = _get_scalar(content, key if isinstance(content, dict) else "")
    return False if value in OFFLINE_VALUES else True if value == "online" else None


def _get_scalar(content: Any, key: str) -> str:
    if key:
        content = content.get(key) if isinstance(content, dict) else None
    return "" if content is None or isinstance(content, dict | list) else str(content).casefold()


def _decode_payload(payload: bytes) -> Any:
    if len(payload) > MAX_PAYLOAD_BYTES:
        return None
    try:
        return json.loads(payload)
    except ValueError, RecursionError:
        return payload.decode(errors="replace").strip()
