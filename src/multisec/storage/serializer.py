"""Converts dataclasses to JSON values by explicit tables, so that renaming an attribute cannot change a stored file."""

from collections.abc import Mapping
from functools import cache
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter


class Serializer:
    """`schemas` lists each class's fields, separated by spaces: `stored_key=attribute`, or one name for both."""

    def __init__(self, schemas: Mapping[type, str]) -> None:
        self.attributes_by_key = {
            cls: {entry.partition("=")[0]: entry.rpartition("=")[2] for entry in schema.split()}
            for cls, schema in schemas.items()
        }

    def dump(self, value: object) -> Any:
        if attributes := self.attributes_by_key.get(type(value)):
            return {key: self.dump(getattr(value, attribute)) for key, attribute in attributes.items()}
        return [self.dump(item) for item in value] if isinstance(value, list | tuple | set) else value

    def load[Value](self, cls: type[Value], stored: Any) -> Value:
        """Raise `ValueError` if `stored` does not fit. A missing key takes its attribute's default."""
        value: Value = _get_adapter(cls).validate_python(self._rename_keys(cls, stored))  # type: ignore[arg-type]
        return value

    def _rename_keys(self, hint: Any, stored: Any) -> Any:
        cls = next((candidate for candidate in (hint, *get_args(hint)) if candidate in self.attributes_by_key), None)
        if cls and isinstance(stored, list):
            return [self._rename_keys(cls, item) for item in stored]
        if cls and isinstance(stored, dict):
            present = ((key, attribute) for key, attribute in self.attributes_by_key[cls].items() if key in stored)
            return {attribute: self._rename_keys(_get_hints(cls)[attribute], stored[key]) for key, attribute in present}
        return stored


_get_adapter = cache(TypeAdapter)
_get_hints = cache(get_type_hints)
