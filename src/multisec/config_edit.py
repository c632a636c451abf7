"""Changes the config file, keeping its comments and its layout."""

from collections.abc import Callable, Mapping, MutableMapping
from typing import Any

import tomlkit
from tomlkit.items import AoT

from multisec.config_file import MAX_BYTES
from multisec.errors import MultisecError

Table = MutableMapping[str, Any]
GONE = "remove-this-header"


def edit_text(text: str, change: Callable[[Table], None]) -> str:
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    change(document)
    lines = [line for line in tomlkit.dumps(document).split("\n") if not line.endswith(f"# {GONE}")]
    edited = ("\r\n" if "\r\n" in text else "\n").join(lines)
    if len(content := edited.encode(errors="replace")) > MAX_BYTES:
        raise MultisecError(f"The config would be over {MAX_BYTES // 1000} kB.")
    return content.decode()


def merge(table: Table, changes: Mapping[str, Any]) -> None:
    """A mapping changes only the keys that it has. None removes a key."""
    for key, value in changes.items():
        if value is None:
            if key in table:
                _remove(table, key)
        elif isinstance(value, Mapping):
            if not isinstance(table.get(key), Mapping):
                table[key] = {}
            merge(table[key], value)
        else:
            table[key] = value


def add(document: Table, kind: str, entry: Mapping[str, Any]) -> None:
    if not document.get(kind):
        document.pop(kind, None)
        document[kind] = tomlkit.aot()
    table = tomlkit.table() if isinstance(document[kind], AoT) else tomlkit.inline_table()
    merge(table, entry)
    document[kind].append(table)


def update(document: Table, kind: str, name: str, changes: Mapping[str, Any] | None) -> None:
    """Changes the entry of that name. None removes it."""
    entries = document.get(kind, [])
    index = next((at for at, each in enumerate(entries) if each["name"].strip() == name), None)
    if index is None:
        raise MultisecError(f'There is no "{name}" among the {kind}.')
    if changes is None:
        _remove(entries, index)
    else:
        merge(entries[index], changes)
        if kind in ("cameras", "microphones", "contacts") and isinstance(changes.get("name"), str):
            _rename_rule_sources(document, name, changes["name"])


def _rename_rule_sources(document: Table, old_name: str, new_name: str) -> None:
    for rule in document.get("rules", {}).values():
        for index, source in enumerate(rule.get("sources", [])):
            if source.strip() == old_name:
                rule["sources"][index] = new_name


def _remove(parent: Any, key: str | int) -> None:
    """The comments under a table often introduce the next one, so only its keys and its header go."""
    if isinstance(table := parent[key], tomlkit.items.Table) and table.as_string().count("#"):
        for own in list(table):
            del table[own]
        table.comment(GONE)
    else:
        del parent[key]
