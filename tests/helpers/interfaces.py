"""Describes the released interfaces, each as a set of strings, so that two versions can be compared."""

import dataclasses
import enum
import importlib
import inspect
import json
import re

from helpers.panel import PIN, sign_in_owner
from helpers.process import start_service
from helpers.system import SCENE, parse_json_lines, run_multisec, wait_until

PUBLIC_MODULES = "multisec.embed", "multisec.errors", "multisec.events", "multisec.plugins"
PUBLIC_CONSTANTS = {"multisec.events": "SAMPLE_RATE START_UP Samples Image Box Media", "multisec.plugins": "Report"}
COMMANDS = "run autostart arm disarm status password scan events doctor demo train export eval"


def describe_parameters(name, function):
    """A positional parameter's index is part of the contract; so is whether a parameter is required."""
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else index
        requirement = "required" if parameter.default is parameter.empty else "optional"
        yield f"{name}({position}: {parameter.name}, {requirement})"


def describe_class(name, cls):
    if issubclass(cls, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in cls)
        return
    yield from (f"{name} is a {base.__name__}" for base in cls.__mro__[1:] if base.__module__.startswith("multisec"))
    if dataclasses.is_dataclass(cls) or issubclass(cls, tuple) or cls.__name__ in ("Pipeline", "HealthReporter"):
        yield from describe_parameters(name, cls)
    if hasattr(cls, "kind"):
        yield f"{name}.kind = {cls.kind}"
    for attribute in {*vars(cls), *inspect.get_annotations(cls)}:
        if not attribute.startswith("_"):
            yield f"{name}.{attribute}"
            if inspect.isroutine(method := getattr(cls, attribute, None)):
                yield from describe_parameters(f"{name}.{attribute}", method)


def describe_python_names():
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for attribute, value in vars(module).items():
            name = f"{module.__name__}.{attribute}"
            if attribute in PUBLIC_CONSTANTS.get(module.__name__, "").split():
                yield name
            elif not attribute.startswith("_") and getattr(value, "__module__", "") == module.__name__:
                yield name
                yield from (describe_class if inspect.isclass(value) else describe_parameters)(name, value)


def describe_cli_flags():
    for command in COMMANDS.split():
        help_text = run_multisec(command, "--help").stdout
        yield from (f"{command} {flag}" for flag in re.findall(r"^ {2}(--[a-z-]+)", help_text, re.MULTILINE))


def describe_fields(name, value):
    """Yield the path of each key in a JSON value, with the type of each scalar."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield f"{name}.{key}"
            yield from describe_fields(f"{name}.{key}", child)
    elif isinstance(value, list):
        for child in value:
            yield from describe_fields(f"{name}[]", child)
    elif value is not None:
        yield f"{name}: {'number' if type(value) in (int, float) else type(value).__name__}"


def describe_routes(openapi):
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield from (f"{route} -> {status}" for status in operation["responses"] if status < "300")
            for parameter in operation.get("parameters", []):
                yield f"{route} {parameter['in']} {parameter['name']}, required={parameter['required']}"
            schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            if "$ref" in schema:
                model = openapi["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
                for field in model["properties"]:
                    yield f"{route} body {field}, required={field in model.get('required', [])}"


def describe_scan_fields():
    for line in parse_json_lines(run_multisec("scan", "--json", SCENE, "missing.mp4")):
        yield from describe_fields(f"scan {line['kind']}", line)


def describe_running_service(directory, broker, inbox):
    """Return the HTTP routes, the JSON and CSV fields, and the MQTT discovery payloads."""
    (directory / "shop.toml").write_text(
        f"""
        speaker.enabled = false
        timing = {{exit_delay_s = 0, entry_delay_s = 0}}
        panel.address = "https://shop.example"
        cameras = [{{name = "caja ñ", url = '{SCENE}', sound = false}}]
        contacts = [{{name = "door"}}]
        recipients = [{{name = "brother", url = "{inbox.url}/brother", covert = true}}]
        relays = [{{name = "horn", topic = "horn"}}]
        {broker.config}covert = true
        """,
        "utf-8",
    )
    with start_service(directory / "data", "--config", directory / "shop.toml") as service:
        owner = sign_in_owner(service.get_status()["panel"])
        phone = owner.pair_device("sensor", "phone")
        wait_until(lambda: owner.get("/api/picture?name=caja ñ").ok)
        replies = {"POST /api/arm": owner.call("POST", "/api/arm")}
        owner.call("POST", "/api/contact", name="door")
        replies["POST /api/disarm"] = owner.call("POST", "/api/disarm", {"pin": PIN})
        owner.call("POST", "/api/panic")
        message = wait_until(lambda: [sent for sent in inbox.attempts if sent["title"] == "Alarma silenciosa"])[0]
        code = re.search(r"/reply#(\S+)", message["message"])[1]
        replies["POST /api/reply"] = owner.call("POST", "/api/reply", {"code": code})
        for path in ("state", "me", "people", "keys", "settings", "devices", "live", "events", "incidents"):
            replies[f"GET /api/{path}"] = owner.call("GET", f"/api/{path}", threats=True)
        # These lists depend on the timing of the video, or on the PC.
        for sensor in replies["GET /api/live"]["sensors"]:
            sensor["labels"], sensor["boxes"] = sensor["labels"][:0], sensor["boxes"][:0]
        replies["GET /api/devices"]["microphones"].clear()
        incident_id = owner.call("GET", "/api/live", threats=True)["covert"][0]
        replies["GET /api/incidents/ID"] = owner.call("GET", f"/api/incidents/{incident_id}")
        replies["GET /api/phone"] = phone.call("GET", "/api/phone")
        replies["POST /api/tokens"] = owner.call("POST", "/api/tokens", {"name": "script", "role": "staff"})
        replies["POST /api/invitations"] = owner.call("POST", "/api/invitations", {"name": "Ana", "role": "staff"})
        replies["status"] = json.loads(run_multisec("status", "--json", "--data-dir", service.data_directory).stdout)
        replies["events"] = service.read_events()
        replies["MQTT covert"] = json.loads(wait_until(lambda: broker.get_payloads("multisec/covert"))[0])
        fields = [field for name, reply in replies.items() for field in describe_fields(name, reply)]
        fields.append(f"events.csv {owner.get('/api/events.csv').text.splitlines()[0]}")
        wait_until(lambda: broker.get_payloads("homeassistant/binary_sensor/multisec/trouble_phone/config"))
        discovery = [
            f"{topic} {key} = {json.dumps(value, sort_keys=True)}"
            for topic, payload in broker.messages
            if topic.endswith("/config") and payload
            for key, value in json.loads(payload).items()
        ]
        routes = describe_routes(owner.call("GET", "/openapi.json"))
        return {"http_routes": set(routes), "json_fields": set(fields), "mqtt_discovery": set(discovery)}
