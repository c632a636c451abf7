import sys

from helpers.system import HANDGUN, SCENE, cut_scene, find_free_port, run_multisec

WITHOUT_PORTAUDIO = [
    sys.executable,
    "-c",
    "import ctypes.util; ctypes.util.find_library = lambda name: None; from multisec.cli import main; main()",
]


def test_each_part_is_tried_and_each_fault_has_its_fix(tmp_path, sound_card, inbox):
    (tmp_path / "shop.toml").write_text(f"""
        cameras = [
            {{name = "good", url = '{SCENE}'}},
            {{name = "small", url = '{cut_scene(HANDGUN, tmp_path / "small.mp4", "-s", "320x180")}'}},
            {{name = "off", url = "rtsp://admin:canary@127.0.0.1:{find_free_port()}/1"}},
        ]
        microphones = [{{name = "muted", device = "default"}}, {{name = "gone", device = "Yeti"}}]
        recipients = [
            {{name = "sister", url = "{inbox.url}/sister"}},
            {{name = "away", url = "json://127.0.0.1:{find_free_port()}/canary"}},
            {{name = "typo", url = "tgarm://canary"}},
        ]
    """)
    done = run_multisec("doctor", "--config", tmp_path / "shop.toml", "--send-test")
    for expected in (
        "ok       handgun model",
        "ok       good: picture 1280x720",
        "warning  small: 320x180 is too small",
        "failed   off: it refuses the connection; check the port",
        "warning  muted: it gives pure silence",
        'failed   gone: there is no microphone "Yeti"; plug it in, or set `device` to one of',
        "ok       speaker",
        "ok       sister",
        "failed   away",
        "failed   typo",
        "would reach nobody",
    ):
        assert expected in done.stdout
    assert (done.returncode, len(inbox.messages["sister"])) == (1, 1)
    assert "canary" not in done.stdout + done.stderr


def test_a_missing_portaudio_gets_a_clear_line():
    assert "PortAudio is missing; on Debian" in run_multisec("doctor", command=WITHOUT_PORTAUDIO).stdout
