"""The title and body of a message, in the shop's language."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from multisec.config import Config
from multisec.config.identities import DeviceKind, has_kind
from multisec.i18n.catalog import translate
from multisec.notifications.outbox import OutboxMessage, Priority

LATE_AFTER_S = 60
MAX_LISTED_COUNT = 10  # sources of a group, or lines of a summary


@dataclass(frozen=True, kw_only=True)
class MessageContext:
    """What is known only when the message is sent."""

    wall_time: float
    """Of the event."""
    delay_s: float = 0
    reply_link: str = ""
    is_during_hold: bool = False
    needs_confirmation: bool = False
    is_clip_omitted: bool = False


def format_duration(duration_s: float) -> str:
    minutes = round(duration_s / 60)
    if duration_s < 90:
        return f"{duration_s:.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def format_message(message: OutboxMessage, config: Config, context: MessageContext) -> tuple[str, str]:
    """Return the title, and a body that says what, which shop, where and when."""
    text = partial(translate, language=config.language)
    detail = message.fault.render(config.language) if message.fault else text(message.detail)
    duration = format_duration(message.lasted_s) if message.lasted_s else ""
    lines = [": ".join(filter(None, [text(message.label), detail.rstrip("."), duration])) + "."]
    lines += [text("do_not_phone")] * (message.hidden or context.is_during_hold)
    lines += [text("clip_not_attached")] * context.is_clip_omitted
    lines += [text("last_before_summary")] * message.is_last
    lines += [
        f"{text(item.label)} · {item.source}: {item.repeat_count}" for item in message.suppressed[:MAX_LISTED_COUNT]
    ]
    lines += [_format_location(message, config), f"{datetime.fromtimestamp(context.wall_time):%Y-%m-%d %H:%M:%S}"]
    if message.delivered_count:
        lines.append(text("again"))
    elif context.delay_s > LATE_AFTER_S:
        lines.append(f"{text('late')} {format_duration(context.delay_s)}.")
    lines += [text("confirm")] * context.needs_confirmation
    lines += [f"{text('reply')}: {context.reply_link}"] * bool(context.reply_link)
    title = text("covert" if message.priority is Priority.COVERT else message.label)
    return title, "\n".join([*lines, f"Ref. {message.id}"])


def _format_location(message: OutboxMessage, config: Config) -> str:
    if message.other_sources:
        names = [message.source, *message.other_sources]
        unlisted = f" (+{len(names) - MAX_LISTED_COUNT})" * (len(names) > MAX_LISTED_COUNT)
        return f"{config.name} · {', '.join(names[:MAX_LISTED_COUNT])}{unlisted}"
    is_sensor = has_kind(message.source_id, DeviceKind.SENSOR)
    area = next((zone.area for zone in config.zones if is_sensor and zone.name == message.source), "")
    is_builtin = not message.source_id or has_kind(message.source_id, DeviceKind.SYSTEM)
    source = translate(message.source, config.language) if is_builtin else message.source
    return " · ".join(filter(None, [config.name, area, source]))
