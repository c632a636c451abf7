"""Loads the catalogs."""

import json
from functools import cache
from importlib.resources import files

LANGUAGES = "es", "en"


@cache
def load_catalog(language: str) -> dict[str, dict[str, str]]:
    """Return the sections `terms` (labels, built-in sources and message lines) and `faults`."""
    catalog: dict[str, dict[str, str]] = json.loads((files("multisec.i18n") / f"{language}.json").read_bytes())
    return catalog


def translate(term: str, language: str) -> str:
    """A term that the catalog lacks, such as the name of a user's rule, is returned unchanged."""
    return load_catalog(language)["terms"].get(term, term)
