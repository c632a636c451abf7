"""Fault codes. A fault is identified by its code, and becomes text only when it is displayed or sent."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache

from multisec.i18n.catalog import load_catalog


class FaultCode(StrEnum):
    """Each value is stored in the log and the outbox, and is a key of `faults` in every catalog."""

    COVERED = "covered"
    BLINDED = "blinded"
    FROZEN = "frozen"
    NO_DATA = "no_data"
    NO_VIDEO = "no_video"
    NO_AUDIO = "no_audio"
    SILENT = "silent"
    END_OF_FILE = "end_of_file"
    UNAUTHORIZED = "unauthorized"
    FORBIDDEN = "forbidden"
    STREAM_NOT_FOUND = "stream_not_found"
    CONNECTION_REFUSED = "connection_refused"
    TIMEOUT = "timeout"
    STREAM_CLOSED = "stream_closed"
    PHONE_TIMEOUT = "phone_timeout"
    OVERLOADED = "overloaded"
    DISK_FULL = "disk_full"
    DELIVERY_FAILED = "delivery_failed"
    BROKER_UNREACHABLE = "broker_unreachable"
    BROKER_REFUSED = "broker_refused"
    STATION_UNREACHABLE = "station_unreachable"
    STATION_REFUSED = "station_refused"
    NO_VOICE_CONTROL = "no_voice_control"
    PIN_REQUIRED = "pin_required"
    INVALID_ADDRESS = "invalid_address"
    INVALID_URL = "invalid_url"
    NO_ONVIF = "no_onvif"
    NO_COVERT_RECIPIENT = "no_covert_recipient"
    DARK = "dark"
    TURNED = "turned"
    NO_SIGNAL = "no_signal"
    CAMERA_SILENT = "camera_silent"
    KEYFRAME_WAIT = "keyframe_wait"
    LOGIN_BACKOFF = "login_backoff"
    STREAM_ERROR = "stream_error"
    MICROPHONE_STOPPED = "microphone_stopped"
    MICROPHONE_NOT_FOUND = "microphone_not_found"
    SPEAKER_NOT_FOUND = "speaker_not_found"
    AUDIO_DEVICE_ERROR = "audio_device_error"
    PORTAUDIO_MISSING = "portaudio_missing"
    WEBCAM_NOT_FOUND = "webcam_not_found"
    WEBCAM_STOPPED = "webcam_stopped"
    CONTACT_OFFLINE = "contact_offline"
    DETECTOR_HUNG = "detector_hung"
    DETECTOR_CRASHED = "detector_crashed"
    OUTPUT_BACKLOG = "output_backlog"
    HTTP_ERROR = "http_error"
    TEMPLATE_REQUIRED = "template_required"
    REPORT_UNSUPPORTED = "report_unsupported"
    DISK_LOW = "disk_low"
    WRITE_FAILED = "write_failed"
    CONFIG_REJECTED = "config_rejected"
    STATE_RESTORED = "state_restored"
    STATE_LOST = "state_lost"
    OUTBOX_LOST = "outbox_lost"
    ACCOUNTS_RESTORED = "accounts_restored"
    ACCOUNTS_LOST = "accounts_lost"
    VOICE_NOT_ENROLLED = "voice_not_enrolled"
    SWINGER_SHUTDOWN = "swinger_shutdown"
    OTHER = "other"


@dataclass(frozen=True)
class Fault:
    code: FaultCode
    parameters: dict[str, str | int] = field(default_factory=dict, hash=False)

    def render(self, language: str) -> str:
        return load_catalog(language)["faults"][self.code].format_map(self.parameters)

    def __str__(self) -> str:
        return self.render("en")


def as_fault(problem: Fault | str) -> Fault | None:
    """Convert a plug-in's or a stored record's English text. An empty text is no fault."""
    if isinstance(problem, Fault):
        return problem
    if code := _get_codes_by_english_text().get(problem):
        return Fault(code)
    return Fault(FaultCode.OTHER, {"text": problem}) if problem else None


@cache
def _get_codes_by_english_text() -> dict[str, FaultCode]:
    return {text: FaultCode(code) for code, text in load_catalog("en")["faults"].items() if "{" not in text}
