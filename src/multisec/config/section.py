"""What all parts of the config share."""

import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict


def _one_line(name: str) -> str:
    if not name or len(name) > 60 or any(unicodedata.category(sign) == "Cc" for sign in name):
        raise ValueError("write a name of 1 to 60 characters, on one line")
    return name


def _one_topic(topic: str) -> str:
    if not 0 < len(topic) <= 200 or not topic.isprintable() or set(topic) & set("+#"):
        raise ValueError("write one MQTT topic, without + or #")
    return topic


def _in_any_case(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


Name = Annotated[str, AfterValidator(_one_line)]
Topic = Annotated[str, AfterValidator(_one_topic)]
AnyCase = BeforeValidator(_in_any_case)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)
