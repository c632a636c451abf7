"""Whom and what the alarm tells."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, SecretStr, model_validator

from multisec.config.section import AnyCase, Name, Section, Topic


def _on_the_web(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().strip().lower().startswith(("http://", "https://")):
        raise ValueError("write an address that starts with http:// or https://")
    return SecretStr(url.get_secret_value().strip())


WebUrl = Annotated[SecretStr, AfterValidator(_on_the_web)]
Hex = Annotated[str, Field(pattern="^[0-9A-Fa-f]{1,6}$")]


class Recipient(Section):
    name: Name = Field(description="What the log calls them.")
    url: SecretStr = Field(description="Any Apprise URL.")
    covert: bool = Field(False, description="Whether they get covert alarms. Only for someone who is not in the shop.")


class Speaker(Section):
    enabled: bool = Field(True, description="Whether the PC plays the chime and the siren.")
    device: int | str = Field("default", description='"default", or an output that `multisec doctor` lists.')


class Evidence(Section):
    keep_days: float = Field(30, ge=1, le=3650, description="How long an incident's pictures and clips are kept.")
    most_mb: float = Field(2000, ge=10, description="Beyond this size, the oldest incidents go.")


class Mqtt(Section):
    host: Name = Field(description="The broker's name or address.")
    port: int = Field(1883, ge=1, le=65535, description="The broker's port.")
    user: str = Field("", description="The user name, if the broker needs one.")
    password: SecretStr | None = Field(None, description="That user's password.")
    tls: bool = Field(False, description="Whether the broker uses TLS, with a certificate that this PC trusts.")
    topic: Topic = Field("multisec", description="The start of its topics. Each shop on a broker needs its own.")
    discovery: Topic = Field("homeassistant", description="Home Assistant's discovery prefix.")
    covert: bool = Field(False, description="Whether covert alarms are published, on a topic of their own.")


class Station(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    host: Name = Field(description="The monitoring station's name or address.")
    port: int = Field(ge=1, le=65535, description="Its TCP port.")
    account: str = Field(pattern="^[0-9A-Fa-f]{3,16}$", description="The shop's account: 3 to 16 hex digits.")
    format: Annotated[Literal["sia", "contact_id"], AnyCase] = Field("sia", description="What the station asks for.")
    key: SecretStr | None = Field(None, description="Its AES key, as 32, 48 or 64 hex digits.")
    key_text: SecretStr | None = Field(None, description="Or that key as 16, 24 or 32 characters of text.")
    receiver: Hex | None = Field(None, description="The receiver number, if the station gives one.")
    prefix: Hex = Field("0", description="The account prefix, or line number.")
    heartbeat_s: float = Field(60, ge=1, le=86400, description="How often the station hears that the link works.")
    abort_window_s: float = Field(30, ge=0, le=45, description="A disarm this soon after triggering is not reported.")
    confirm_handgun: bool = Field(True, description="Whether a lone handgun waits for a person to confirm it.")

    @property
    def key_bytes(self) -> bytes:
        if self.key_text:
            return self.key_text.get_secret_value().encode()
        return bytes.fromhex(self.key.get_secret_value()) if self.key else b""

    @model_validator(mode="after")
    def _key_fits(self) -> Self:
        try:
            fits = len(self.key_bytes) in (0, 16, 24, 32) and not (self.key and self.key_text)
        except ValueError:
            fits = False
        if not fits:
            raise ValueError("give either `key`, of 32, 48 or 64 hex digits, or `key_text`, of 16, 24 or 32 characters")
        return self


class Relay(Section):
    name: Name = Field(description="What the log calls it.")
    on_url: WebUrl | None = Field(None, description="The address that switches it on.")
    off_url: WebUrl | None = Field(None, description="The address that switches it off.")
    method: Annotated[Literal["get", "post"], AnyCase] = Field("get", description="How those are called.")
    topic: Topic | None = Field(None, description="Or the MQTT topic that switches it.")
    on: str = Field("ON", description="The MQTT message that switches it on.")
    off: str = Field("OFF", description="The MQTT message that switches it off.")

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if not bool(self.on_url) == bool(self.off_url) != bool(self.topic):
            raise ValueError("give either both `on_url` and `off_url`, or a `topic`")
        return self


class Alive(Section):
    url: WebUrl = Field(description="An address that warns you when it is no longer called.")
    every_s: float = Field(60, ge=1, le=86400, description="How often it is called.")
