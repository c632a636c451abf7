"""Reads the TOML config, and says where a mistake is and how to mend it."""

import os
import tomllib
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import webencodings
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from multisec import config
from multisec.config import Config
from multisec.errors import MultisecError

MAX_BYTES = 256_000
SECTIONS: dict[str | int, type[config.Section]] = {
    "cameras": config.Camera,
    "microphones": config.Microphone,
    "contacts": config.Contact,
    "recipients": config.Recipient,
    "relays": config.Relay,
    "mqtt": config.Mqtt,
    "station": config.Station,
    "alive": config.Alive,
    "hours": config.Hours,
    "evidence": config.Evidence,
    "panel": config.Panel,
    "timing": config.Timing,
    "speaker": config.Speaker,
    "models": config.Models,
    "rules": config.Rule,
}


def load_config(path: Path) -> Config:
    return parse_config(read_config(path), path)


def read_config(path: Path) -> str:
    try:
        with path.open("rb") as file:
            stored = file.read(MAX_BYTES + 1)
        if len(stored) > MAX_BYTES:
            raise MultisecError(f"{path} is too large for a config: the limit is {MAX_BYTES // 1000} kB.")
        return str(webencodings.decode(stored, "utf-8", errors="strict")[0])
    except OSError as error:
        raise MultisecError(f"The config {path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise MultisecError(f"{path} is not UTF-8 text. In Notepad, use Save As with the encoding UTF-8.") from None


def parse_config(text: str, path: Path) -> Config:
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise MultisecError(f"{path} nests its brackets too deeply for a config.") from None
    except tomllib.TOMLDecodeError as error:
        raise MultisecError(
            f'{path}: {error}. Write each key once, as key = "text" with straight quotes, key = 30 or key = true,'
            " and a Windows path in 'single quotes'."
        ) from None
    _anchor_paths(table, path.absolute().parent)
    try:
        return Config.model_validate(table)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the better clue.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise MultisecError(f"{path}: {_explain(first)}") from None


def suggest(word: str, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    close = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(choices)}."


def _anchor_paths(table: dict[str, Any], folder: Path) -> None:
    """Files are found from the config's folder, wherever multisec is started."""
    inputs = [each for key in ("cameras", "microphones") if isinstance(table.get(key), list) for each in table[key]]
    places = [(each, "url") for each in inputs] + [(table.get("models"), key) for key in config.Models.model_fields]
    places += [(table.get("panel"), key) for key in ("certificate", "key")]
    for section, key in places:
        value = section.get(key) if isinstance(section, dict) else None
        if isinstance(value, str) and value.strip() and "://" not in value:
            section[key] = str(folder / os.path.expanduser(value.strip()))  # noqa: PTH111 - Path's fails on "~nobody"


def _explain(error: ErrorDetails) -> str:
    """Never quotes the value, which may be a password."""
    where, kind = list(error["loc"]), error["type"]
    section, place = SECTIONS.get(where[0], Config) if len(where) > 1 else Config, []
    if section is not Config:
        name = where.pop(0)
        if isinstance(where[0], int):
            place.append(f"[[{name}]] number {int(where.pop(0)) + 1}")
        else:
            place.append(f"[rules.{where.pop(0)}]" if name == "rules" else f"[{name}]")
    key = str(where[0]) if where else ""
    field = section.model_fields.get(key)
    if kind == "extra_forbidden":
        above = section is not Config and key in Config.model_fields
        problem = (
            f"no such key here. {'Move it above the first [section].' if above else suggest(key, section.model_fields)}"
        )
    elif kind == "list_type" and key in SECTIONS:
        problem = f"start each one with a line [[{key}]], in double brackets."
    elif kind in ("model_type", "dict_type") and key in SECTIONS:
        problem = f"start this section with a line [{'rules.NAME' if key == 'rules' else key}], in single brackets."
    else:
        message = "it is missing; add it" if kind == "missing" else error["msg"]
        message = message.removeprefix("Value error, ").replace("Input should", "it should").split(", unable to")[0]
        meaning = field.description if field and field.description else ""
        problem = f"{message.replace('a valid boolean', 'true or false')}. {meaning}".strip()
    return ": ".join(filter(None, [", ".join([*place, f"`{key}`"] if key else place), problem]))
