"""Tries each model, device and address for real."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import SecretStr

from multisec.alarm.covert_policy import needs_confirmation
from multisec.config import PHONE, Camera, Config, Input, Microphone, Mqtt, Recipient, Station
from multisec.detectors.model import load_model
from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE, AudioChunk, Frame
from multisec.i18n.faults import Fault, FaultCode
from multisec.integrations.mqtt.link import check_broker
from multisec.integrations.station.channel import StationChannel
from multisec.integrations.station.dc09 import Report
from multisec.integrations.webhook import call_webhook
from multisec.media.audio import is_constant
from multisec.notifications.apprise_client import AppriseClient
from multisec.notifications.recipient_channel import send_test_message
from multisec.plugins import find_trouble
from multisec.runtime.clock import Clock
from multisec.soundcard import open_stream
from multisec.wiring import make_detectors, make_source

LISTEN_S = 1.5
NO_WAY_TO_CONFIRM = (
    "A lone handgun waits for someone to confirm it, and nobody outside the shop can. Set `address` under [panel], or"
    " confirm_handgun = false."
)


class Finding(NamedTuple):
    subject: str
    verdict: str
    """`ok`, `warning` or `failed`."""
    text: str


def check_all(config: Config, send: bool) -> Iterator[Finding]:
    checks: list[tuple[str, Callable[[], tuple[str, str]]]] = [
        *((f"{name} model", partial(_model, config, name)) for name in ("keywords", "sounds", "handgun")),
        ("rules", partial(_rules, config)),
        *((entry.name, partial(_input, config, entry)) for entry in config.inputs),
        ("speaker", partial(_speaker, config)),
        *((each.name, partial(_recipient, each, config, send)) for each in config.recipients),
        *((each.name, partial(_address, each.off_url, each.method, send)) for each in config.relays if each.off_url),
        *([("station", partial(_station, config.station, send))] if config.station else []),
        *([("MQTT", partial(_broker, config.mqtt))] if config.mqtt else []),
        *([("still-alive address", partial(_address, config.alive.url, "get", send))] if config.alive else []),
    ]
    for subject, check in checks:
        try:
            yield Finding(subject, *check())
        except MultisecError as error:
            yield Finding(subject, "failed", str(error))
    if not config.inputs:
        yield Finding("sensors", "failed", "There is no camera or microphone. Plug one in, or name one in a config.")
    if not config.covert_reaches_someone:
        yield Finding("covert alarms", "warning", str(Fault(FaultCode.NO_COVERT_RECIPIENT)))
    if config.station and needs_confirmation(config, "handgun", is_verified=False) and not config.panel.address:
        yield Finding("station", "warning", NO_WAY_TO_CONFIRM)


def _model(config: Config, name: str) -> tuple[str, str]:
    model = load_model(name, getattr(config.models, name))
    return "ok", f"runs on {model.provider}, and knows {', '.join(model.labels)}"


def _rules(config: Config) -> tuple[str, str]:
    samples = AudioChunk("", 1, np.zeros(SAMPLE_RATE, np.float32)), Frame("", 0, np.zeros((360, 640, 3), np.uint8))
    for detector in make_detectors(config):
        list(detector.feed(next(media for media in samples if isinstance(media, detector.takes))))
    return "ok", f"all {len(config.rules)} name known labels, and the detectors run"


def _input(config: Config, entry: Input) -> tuple[str, str]:
    if entry.device == PHONE:
        return "ok", "a phone, whose health `multisec status` shows"
    size, peak, began = None, None, None
    source, has_signal = make_source(config, entry), False
    for media in source.read():
        if isinstance(media, Frame):
            size = media.image.shape[1], media.image.shape[0]
        else:
            peak = max(peak or 0, float(np.abs(media.samples).max()))
            has_signal |= began is not None and not is_constant(media.samples)  # resampling bends the first chunk
        began = began or time.monotonic()
        waited_s = time.monotonic() - began
        if waited_s > LISTEN_S and (
            size or isinstance(entry, Microphone) or (waited_s > 10 and not find_trouble([source])[0])
        ):
            break
    if isinstance(entry, Camera) and not size:
        raise MultisecError("it gives no picture; list it under [[microphones]] if it has none")
    if not size and not has_signal:
        return "warning", str(Fault(FaultCode.SILENT))
    if size and min(size) < 720:
        return "warning", f"{size[0]}x{size[1]} is too small to show a distant handgun; use a stream of 720p or more"
    parts = [f"picture {size[0]}x{size[1]}"] if size else []
    return "ok", ", ".join(
        [*parts, f"sound peaks at {20 * np.log10(peak):.0f} dB" if peak and has_signal else "no sound"]
    )


def _speaker(config: Config) -> tuple[str, str]:
    if not config.speaker.enabled:
        return "warning", "it is switched off in the config, so there is no chime and no siren"
    try:
        with open_stream("output", config.speaker.device) as stream:
            stream.write(np.zeros((1024, stream.channels), np.float32))
    except MultisecError as error:
        return "warning", f"there will be no chime and no siren: {error}"
    return "ok", "it opens; arm and disarm to hear it"


def _recipient(recipient: Recipient, config: Config, send: bool) -> tuple[str, str]:
    client = AppriseClient(recipient)
    if client.standing_fault:
        raise MultisecError(client.standing_fault)
    if not send:
        return "ok", f"a valid {client.service_name} URL; --send-test sends it a message"
    send_test_message(recipient, config)
    return "ok", "a test message has gone"


def _station(station: Station, send: bool) -> tuple[str, str]:
    StationChannel(station, Clock()).send_report(Report("test", 0) if send else None)
    return "ok", "it has taken a test report" if send else "it answers; --send-test sends it a test report"


def _broker(settings: Mqtt) -> tuple[str, str]:
    check_broker(settings)
    return "ok", "the broker takes the connection"


def _address(url: SecretStr, method: str, send: bool) -> tuple[str, str]:
    if send:
        call_webhook(url, method)
    return "ok", "it answers" if send else "--send-test calls it"
