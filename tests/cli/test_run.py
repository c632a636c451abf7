import os
import pty
import signal
import subprocess
import termios

import numpy as np
from helpers.panel import PanelClient
from helpers.system import (
    ARM,
    DISARM,
    DURESS,
    GLASS,
    HANDGUN,
    MULTISEC,
    ON_LOOPBACK,
    cut_scene,
    find_free_port,
    find_program,
    parse_json_lines,
    run_ffmpeg,
    run_in_background,
    run_multisec,
    wait_until,
)

from multisec.web.control import ask

QUIET = "[speaker]\nenabled = false\n"
AT_ONCE = "[timing]\nexit_delay_s = 0\nentry_delay_s = 0\n"


def test_an_rtsp_camera_raises_covert_alarms_that_only_the_log_and_a_covert_recipient_get(run, rtsp, inbox, tmp_path):
    clip = cut_scene((HANDGUN[0], 7), tmp_path / "a.mov", "-g", 12, "-c:a", "pcm_alaw", "-ar", 8000)
    config = f"""{QUIET}
        [[cameras]]
        name = "caja"
        url = "{rtsp.url}"
        [[cameras]]
        name = "dead"
        url = "rtsp://admin:{rtsp.PASSWORD}@127.0.0.1:{find_free_port()}/1"
        [[recipients]]
        name = "brother"
        url = "{inbox.url}/brother"
        covert = true
        [[recipients]]
        name = "clerk"
        url = "{inbox.url}/clerk"
    """
    with rtsp.publishing(clip):
        service = run(config)
        wait_until(lambda: {"handgun", "duress"} <= set(service.get_logged_labels("alarm")))
        assert service.get_sensor_health() == {"caja": "ok", "dead": "trouble"}
    wait_until(lambda: service.get_sensor_health()["caja"] == "trouble")
    before = service.get_logged_labels("alarm").count("duress")
    with rtsp.publishing(clip):  # the camera has restarted
        wait_until(lambda: service.get_logged_labels("alarm").count("duress") > before)
        assert service.get_sensor_health()["caja"] == "ok"

    assert "Alarma silenciosa" in [message["title"] for message in inbox.messages["brother"]]
    assert {message["title"] for message in inbox.messages.get("clerk", ())} <= {"Equipo con falla"}
    in_the_shop = service.read_output() + run_multisec("status").stdout + run_multisec("status", "--json").stdout
    assert "caja" in in_the_shop
    assert not any(word in in_the_shop.replace(str(tmp_path), "") for word in ("handgun", "duress", "tranq", "covert"))
    log = run_multisec("events", "--json").stdout
    assert "handgun" in log
    assert "nary" not in in_the_shop + log


def test_with_no_config_it_obeys_the_default_microphone_and_ignores_its_own_chime(run, sound_card, tmp_path):
    service = run(None)
    wait_until(lambda: service.get_sensor_health() == {"microphone": "ok"})
    subprocess.run([find_program("paplay"), cut_scene(ARM, tmp_path / "said.wav")], check=True)
    wait_until(lambda: service.get_status()["state"] == "arming")
    subprocess.run([find_program("paplay"), cut_scene(DISARM, tmp_path / "said.wav")], check=True)
    wait_until(lambda: "refused" in service.get_logged_labels("notice"))
    assert run_multisec("disarm").stdout.startswith("disarmed")
    assert service.get_logged_labels("detection") == service.get_logged_labels("alarm") == []
    assert "would reach nobody" in service.read_output()
    sound_card.unplug()
    wait_until(lambda: service.get_sensor_health() == {"microphone": "trouble"})
    sound_card.plug_in()
    wait_until(lambda: service.get_sensor_health() == {"microphone": "ok"})


def test_the_chime_and_the_siren_sound_until_the_command_line_disarms(run, sound_card, tmp_path):
    recording = tmp_path / "heard.raw"

    def pitches():
        """The strongest frequency of each loud 50 ms so far."""
        stored = recording.read_bytes()
        blocks = np.frombuffer(stored[: len(stored) // 1600 * 1600], np.int16).reshape(-1, 800)
        return [int(np.abs(np.fft.rfft(block)).argmax()) * 20 if block.std() > 1000 else 0 for block in blocks]

    record = (find_program("parec"), "--format=s16le", "--rate=16000", "--channels=1", "--latency-msec=100")
    with recording.open("wb") as file, run_in_background(*record, stdout=file):
        service = run(AT_ONCE + '[[microphones]]\nname = "m"\ndevice = "default"\n')
        wait_until(lambda: service.get_sensor_health() == {"m": "ok"})
        assert run_multisec("arm").stdout.startswith("armed")
        wait_until(lambda: {520, 660, 780} <= set(pitches()))
        subprocess.run([find_program("paplay"), cut_scene(GLASS, tmp_path / "glass.wav")], check=True)
        wait_until(lambda: sum(880 <= hz <= 1720 for hz in pitches()) > 80)
        assert run_multisec("disarm").stdout.startswith("disarmed")
        wait_until(lambda: not any(pitches()[-40:]))
    assert service.get_logged_labels("siren") == ["on", "off"]
    assert (service.get_logged_labels("alarm"), service.get_logged_labels("detection")) == (["glass_break"], [])


def test_a_killed_service_resumes_in_each_state(run, tmp_path):
    def killed_and_restarted(service, state, config=QUIET):
        wait_until(lambda: service.get_status()["state"] == state)
        service.process.kill()
        service.process.wait()
        assert "not running" in run_multisec("status").stderr
        service = run(config)
        assert service.get_status()["state"] == state
        return service

    service = run(QUIET)
    assert run_multisec("arm").stdout == "arming: 60 s to leave\n"
    service = killed_and_restarted(service, "arming", QUIET + AT_ONCE)
    run_multisec("disarm")
    service = killed_and_restarted(service, "disarmed", QUIET + AT_ONCE)
    run_multisec("arm")
    glass = cut_scene((GLASS[0] - 2, 4), tmp_path / "glass.wav")
    config = f"{QUIET}[timing]\nentry_delay_s = 4\n[[microphones]]\nname = 'm'\nurl = '{glass}'"
    service = killed_and_restarted(service, "armed", config)
    service = killed_and_restarted(service, "pending")
    service = killed_and_restarted(service, "triggered")
    wait_until(lambda: service.get_logged_labels("siren") == ["on", "on"])


def test_a_file_plays_once_and_the_service_outlives_it(run, tmp_path):
    clip = cut_scene(DURESS, tmp_path / "a.m4a", "-vn")
    service = run(f"{QUIET}[[microphones]]\nname = 'm'\nurl = '{clip}'", "--show-covert")
    wait_until(lambda: service.get_sensor_health() == {"m": "trouble"} and "duress" in service.read_output())
    assert [line["label"] for line in parse_json_lines(run_multisec("events", "--json", "--kind", "alarm"))] == [
        "duress"
    ]
    service.process.send_signal(signal.SIGTERM)
    assert service.process.wait(20) == 0


def test_a_terminal_that_takes_no_more_does_not_stop_the_alarm(tmp_path):
    (tmp_path / "shop.toml").write_text(QUIET + "[timing]\nexit_delay_s = 1")
    command = (*MULTISEC, "run", "--config", tmp_path / "shop.toml", "--data-dir", tmp_path, *ON_LOOPBACK)
    master, terminal = pty.openpty()
    with run_in_background(*command, stdout=terminal):
        wait_until(lambda: ask(tmp_path, "status"))
        seen = b""
        while b"start-up" not in seen:
            seen += os.read(master, 4096)
        termios.tcflow(terminal, termios.TCOOFF)  # as Ctrl+S does
        assert ask(tmp_path, "arm")["state"] == "arming"
        wait_until(lambda: ask(tmp_path, "status")["state"] == "armed")


def test_a_stranger_on_the_port_cannot_command_and_a_second_service_is_refused(run, tmp_path):
    port = find_free_port()
    service = run(QUIET, "--port", port)
    for headers in ({}, {"Authorization": "Bearer ñ"}):
        for path in ("/api/arm", "/api/pc/arm"):
            assert PanelClient(f"https://127.0.0.1:{port}").post(path, headers=headers).status_code == 401
    assert service.get_status()["state"] == "disarmed"
    assert (service.data_directory / "service.json").stat().st_mode & 0o077 == 0
    again = ("run", "--config", tmp_path / "shop.toml", "--host", "127.0.0.1", "--port", port, "--data-dir")
    assert "already runs" in run_multisec(*again, service.data_directory).stderr
    assert "Change --host or --port" in run_multisec(*again, tmp_path / "other").stderr


def test_a_covered_camera_sends_a_notice_and_a_poster_is_remembered(run, inbox, tmp_path):
    cut_scene(HANDGUN, tmp_path / "poster.png", "-frames:v", 1, "-vf", "scale=640:-1")
    run_ffmpeg("-loop", 1, "-r", 3, "-i", tmp_path / "poster.png", "-t", 15, tmp_path / "poster.mp4")
    run_ffmpeg("-f", "lavfi", "-i", "color=black:r=3:d=40", tmp_path / "black.mp4")
    service = run(f"""
        speaker.enabled = false
        cameras = [{{name = "wall", url = "poster.mp4"}}, {{name = "door", url = "black.mp4"}}]
        recipients = [{{name = "owner", url = "{inbox.url}/owner", covert = true}}]
    """)
    wait_until(lambda: any("está tapada" in each["message"] for each in inbox.messages.get("owner", [])))
    assert service.get_sensor_health()["door"] == "trouble"
    assert len(list(service.data_directory.glob("scenery/*.json"))) == 1
