"""A camera or microphone on the network: RTSP, or HTTP such as MJPEG."""

import errno
import re
import time
from collections.abc import Generator
from urllib.parse import quote

import av

from multisec.errors import MultisecError
from multisec.events import Frame, Media
from multisec.i18n.faults import Fault, FaultCode
from multisec.sources.decode import Decoder

SCHEMES = ("rtsp", "rtsps", "rtmp", "http", "https")
TIMEOUT_S = 8
KEYFRAME_NOTICE_S, KEYFRAME_TIMEOUT_S = 5, 130  # a smart codec may send keyframes a minute apart
OPTIONS = {"analyzeduration": "1000000", "fpsprobesize": "0"}  # microseconds
AWAY = (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ETIMEDOUT, errno.EIO)
CAUSES = {
    av.error.HTTPUnauthorizedError: Fault(FaultCode.UNAUTHORIZED),
    av.error.HTTPForbiddenError: Fault(FaultCode.FORBIDDEN),
    av.error.HTTPNotFoundError: Fault(FaultCode.STREAM_NOT_FOUND),
    av.error.ConnectionRefusedError: Fault(FaultCode.CONNECTION_REFUSED),
    av.error.ExitError: Fault(FaultCode.TIMEOUT),
}


class StreamSource:
    """Its errors never quote the address, which may hold a password anywhere. `fps = 0` leaves out the picture."""

    endless = True

    def __init__(
        self, name: str, url: str, fps: float, sound: bool, keyframe_timeout_s: float = KEYFRAME_TIMEOUT_S
    ) -> None:
        self.name, self._url, self._fps, self._sound = name, escape_credentials(url), fps, sound
        self.trouble: Fault | str = ""
        """Set while video packets arrive but none can be decoded yet."""
        self.announces_audio = self._has_video = False
        self._keyframe_timeout_s = keyframe_timeout_s
        self._frame_time = self._video_packet_time = 0.0

    def read(self) -> Generator[Media]:
        # An unwanted track would keep the connection alive after the wanted one had stopped.
        wanted = [kind for kind, used in (("video", self._fps), ("audio", self._sound)) if used]
        rtsp = {"rtsp_flags": "prefer_tcp", "allowed_media_types": "+".join(wanted)}  # and UDP if the camera refuses
        options, began = OPTIONS | (rtsp if self._url.startswith("rtsp") else {}), time.monotonic()
        try:
            with av.open(self._url, container_options=options, timeout=TIMEOUT_S) as container:
                decoder = Decoder(
                    container, self.name, self._fps, self._sound, lambda: time.monotonic() - began, self._check_video
                )
                self.announces_audio, self._has_video = bool(decoder.audio), bool(decoder.video)
                self._frame_time = self._video_packet_time = time.monotonic()
                for media in decoder:
                    if isinstance(media, Frame):
                        self._frame_time, self.trouble = time.monotonic(), ""
                    yield media
        except av.FFmpegError as error:
            unknown = Fault(FaultCode.STREAM_ERROR, {"reason": str(error.strerror)})
            raise MultisecError(
                CAUSES.get(type(error), Fault(FaultCode.TIMEOUT) if error.errno in AWAY else unknown)
            ) from None
        finally:
            self.trouble = ""
        raise MultisecError(Fault(FaultCode.STREAM_CLOSED))

    def _check_video(self, is_video: bool) -> None:
        """Called for each packet. Reconnecting would only restart the wait for a keyframe, so that wait is long."""
        now = time.monotonic()
        if not is_video:
            if self._has_video and now - self._video_packet_time > 2 * TIMEOUT_S:
                raise MultisecError(Fault(FaultCode.NO_VIDEO))
            return
        self._frame_time += max(0, now - self._video_packet_time - 1)  # a stall is no wait for a keyframe
        self._video_packet_time = now
        if now - self._frame_time > KEYFRAME_NOTICE_S:
            self.trouble = Fault(FaultCode.KEYFRAME_WAIT)
        if now - self._frame_time > self._keyframe_timeout_s:
            raise MultisecError(self.trouble)


def escape_credentials(url: str) -> str:
    """Let people type a password as it is. What is already %-escaped stays so."""
    scheme, _, rest = url.partition("://")
    login, at, address = rest.rpartition("@")
    if at and not re.search(r"/.*(password|pwd|pass)=", login):  # XMEye and others put the password in the path
        rest = f"{quote(re.sub(r'%(?![0-9A-Fa-f]{2})', '%25', login), safe=':%')}@{address}"
    return f"{scheme.lower()}://{rest}"
