import os
import resource
import struct
import wave
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from helpers.system import SCENE, cut_scene, run_ffmpeg, run_multisec

from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE, AudioChunk, Frame
from multisec.sources.files import FileSource, read_image, read_sound

TONE = ("-f", "lavfi", "-i", "sine=1000:d=2")
# Black, with a white top left corner.
CORNER = ("-f", "lavfi", "-i", "color=black:320x180:r=25:d=2,drawbox=0:0:80:40:white:fill")


def read(path, fps=3):
    media = list(FileSource("file", path, fps).read())
    return [each for each in media if isinstance(each, Frame)], [each for each in media if isinstance(each, AudioChunk)]


def assert_is_the_tone(samples):
    assert len(samples) / SAMPLE_RATE == pytest.approx(2, abs=0.2)
    assert np.abs(np.fft.rfft(samples[4000:20000])).argmax() == 1000
    assert samples.dtype == np.float32


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", "-ar 8000 -c:a pcm_alaw"),
        ("a.wav", "-ar 11025 -c:a pcm_u8"),
        ("a.wav", "-ar 96000 -ac 6 -c:a pcm_s24le"),
        ("a.wav", "-ar 192000 -ac 8 -c:a pcm_f32le"),
        ("a.mp3", "-ar 44100 -ac 2"),
        ("a.m4a", "-ar 48000"),
        ("PTT-WA0001.opus", "-ar 48000"),
        ("caja: año [1] %d.flac", "-ar 22050"),
    ],
)
def test_sound_of_any_rate_and_channel_count(tmp_path, name, options):
    run_ffmpeg(*TONE, *options.split(), tmp_path / name)
    assert_is_the_tone(read_sound(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-c:v libx264 -c:a aac"),
        ("a.MOV", "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le -c:a aac"),
        ("a.mkv", "-c:v libx264 -c:a pcm_mulaw -ar 8000"),
        ("a.avi", "-c:v mjpeg -c:a pcm_s16le"),
        ("b.avi", "-c:v mpeg4 -bf 2 -c:a mp3"),
        ("a.ts", "-c:v libx264 -output_ts_offset 5000"),
    ],
)
def test_video_gives_three_frames_a_second_and_its_sound(tmp_path, name, options):
    run_ffmpeg(*CORNER, *TONE, *options.split(), tmp_path / name)
    frames, chunks = read(tmp_path / name)
    assert [frame.t for frame in frames][:6] == pytest.approx(np.arange(6) / 3, abs=0.13)
    assert frames[0].image.shape == (180, 320, 3)
    assert_is_the_tone(np.concatenate([chunk.samples for chunk in chunks]))


def test_a_microphone_array_with_one_live_channel(tmp_path):
    channels = np.zeros((88200, 12), np.int16)
    channels[:, 3] = 20000 * np.sin(2 * np.pi * 1000 * np.arange(88200) / 44100)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((12, 2, 44100, 0, "NONE", ""))
        file.writeframes(channels.tobytes())
    assert_is_the_tone(read_sound(tmp_path / "a.wav"))


def test_a_title_that_is_not_utf_8(tmp_path):
    run_ffmpeg(*TONE, "-metadata", "title=baXo", tmp_path / "a.wav")
    (tmp_path / "a.wav").write_bytes((tmp_path / "a.wav").read_bytes().replace(b"baXo", "baño".encode("cp1252")))
    assert_is_the_tone(read_sound(tmp_path / "a.wav"))


def test_a_dvrs_bare_h264_has_times_too(tmp_path):
    run_ffmpeg(*CORNER, tmp_path / "a.h264")
    assert [frame.t for frame in read(tmp_path / "a.h264")[0]][:6] == pytest.approx(np.arange(6) / 3, abs=0.1)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phones_rotation_is_applied_as_ffmpeg_applies_it(tmp_path, degrees):
    run_ffmpeg(*CORNER, tmp_path / "flat.mp4")
    stored = bytearray((tmp_path / "flat.mp4").read_bytes())
    cos, sin = (round(f(np.radians(degrees))) << 16 for f in (np.cos, np.sin))
    struct.pack_into(">5i", stored, stored.index(b"tkhd") + 44, cos, sin, 0, -sin, cos)
    (tmp_path / "turned.mp4").write_bytes(stored)
    run_ffmpeg("-i", tmp_path / "turned.mp4", "-frames:v", 1, tmp_path / "expected.png")
    image = read(tmp_path / "turned.mp4")[0][0].image
    assert image[5, 5, 0] < 50
    assert np.abs(image - read_image(tmp_path / "expected.png").astype(int)).mean() < 2


def test_a_photos_exif_rotation_is_applied(tmp_path):
    jpeg = cv2.imencode(".jpg", np.zeros((100, 200, 3), np.uint8))[1].tobytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    (tmp_path / "a.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    assert read_image(tmp_path / "a.jpg").shape == (200, 100, 3)


@pytest.mark.parametrize(
    ("name", "pixels"), [("a.JPG", "yuvj420p"), ("a.png", "rgba"), ("a.png", "gray16be"), ("a.webp", "yuv420p")]
)
def test_stills(tmp_path, name, pixels):
    run_ffmpeg(*CORNER, "-frames:v", 1, "-pix_fmt", pixels, tmp_path / name)
    (frame,), _ = read(tmp_path / name)
    assert (frame.still, frame.image.shape, frame.image.dtype) == (True, (180, 320, 3), np.uint8)


def test_cover_art_is_no_camera(tmp_path):
    run_ffmpeg(*CORNER, "-frames:v", 1, tmp_path / "cover.jpg")
    run_ffmpeg(*TONE, "-i", tmp_path / "cover.jpg", "-map", 0, "-map", 1, "-c:v", "copy", tmp_path / "song.mp3")
    frames, chunks = read(tmp_path / "song.mp3")
    assert (len(frames), bool(chunks)) == (0, True)


def test_sound_that_changes_its_rate_on_the_way(tmp_path):
    for rate in (16000, 44100):
        run_ffmpeg(*TONE, "-ar", rate, tmp_path / f"{rate}.aac")
    (tmp_path / "both.aac").write_bytes((tmp_path / "16000.aac").read_bytes() + (tmp_path / "44100.aac").read_bytes())
    assert len(read_sound(tmp_path / "both.aac")) / SAMPLE_RATE == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("suffix", [".mp4", ".wav", ".mp3", ".jpg", ".png", ".txt"])
@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"not media at all\n" * 500, "damaged|text")], ids=["empty", "junk"]
)
def test_an_empty_or_corrupt_file_says_so(tmp_path, suffix, content, cause):
    (tmp_path / f"a{suffix}").write_bytes(content)
    with pytest.raises(MultisecError, match=cause):
        read(tmp_path / f"a{suffix}")


def test_a_file_cut_short_gives_what_it_has_and_then_says_so(tmp_path):
    (tmp_path / "a.mp4").write_bytes(SCENE.read_bytes()[: SCENE.stat().st_size // 2])
    media = []
    with pytest.raises(MultisecError, match="cut short"):
        media.extend(FileSource("file", tmp_path / "a.mp4", 3).read())
    assert media[-1].t > 5


def test_after_a_damaged_packet_no_frame_is_analysed_until_the_next_keyframe(tmp_path):
    clean = cut_scene((0, 8), tmp_path / "a.mp4", "-an", "-vf", "noise=alls=20:allf=t", "-s", "nhd", "-r", 15, "-g", 60)
    run_ffmpeg("-i", clean, "-c", "copy", "-bsf:v", r"noise=amount=if(eq(n\,15)\,20\,0)", tmp_path / "b.mp4")
    times = []
    with suppress(MultisecError):
        times.extend(each.t for each in FileSource("a", tmp_path / "b.mp4", 3).read())
    assert times[0] == 0 and times[-1] > 7
    assert [t for t in times if 1 <= t < 4] == []


def test_a_picture_past_the_limit_is_refused_under_a_memory_cap(tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    side = 16_000
    header, rows = struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0), zlib.compress(bytes((side // 8 + 1) * side))
    file = tmp_path / "bomb.png"
    file.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b""))
    (tmp_path / "huge.toml").touch()
    os.truncate(tmp_path / "huge.toml", 2**33)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (700 * 2**20,) * 2)

    assert "64 megapixels" in (done := run_multisec("scan", file, preexec_fn=cap)).stdout + done.stderr
    assert "256 kB" in run_multisec("scan", file, "--config", tmp_path / "huge.toml", preexec_fn=cap).stderr
