"""The shipped models and the grammar, on voices that training did not use."""

from random import Random

import numpy as np
import pytest
from helpers.system import find_program

from multisec.detectors.keywords.detector import KeywordDetector
from multisec.detectors.model import load_model, verifier_of
from multisec.evaluation.keywords.listening import listen
from multisec.events import SAMPLE_RATE
from multisec.training import acoustics
from multisec.training.keywords.voices import espeak

VOICES = range(5)


@pytest.fixture(autouse=True)
def _espeak():
    find_program("espeak-ng")


def say(text, voice):
    return espeak(text, "test", Random(voice))


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32)


def hear(*parts):
    model = load_model("keywords")
    return listen(KeywordDetector(model, verifier_of(model)), np.concatenate(parts))


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("secunet encender", ["arm"]),
        ("sécunet, enciende la alarma", ["arm"]),
        ("secúnet apaga", ["disarm"]),
        ("tranquilízate tranquilízate", ["duress"]),
        ("ya te lo doy tranquilízate tranquilízate por favor", ["duress"]),
        ("tranquilízate", []),
        ("tranquilo, tranquilo, tranquila, tranquila", []),
        ("tranquilízate, tranquilo", []),
        ("se fue el internet, cuánto voy a pagar?", []),
        ("según él, va a pagar la secundaria", []),
        ("secunet, entender aguacate", []),
    ],
)
def test_commands_and_shop_talk(text, commands):
    assert [hear(say(text, voice)).commands for voice in VOICES].count(commands) >= len(VOICES) - 1


@pytest.mark.parametrize("pause_s", [0, 3, 5])
@pytest.mark.parametrize(
    ("first", "second", "command"), [("secunet", "apagar", "disarm"), ("tranquilízate", "tranquilízate", "duress")]
)
def test_the_pause_between_the_words(first, second, command, pause_s):
    for voice in VOICES:
        heard = hear(say(first, voice), silence(pause_s), say(second, voice))
        assert heard.commands == ([command] if pause_s < 4 else [])


@pytest.mark.parametrize("delay_s", [0.1, 0.3, 0.5, 0.7, 0.9, 1.2])
@pytest.mark.parametrize("gain", [0.3, 0.7])
def test_an_echo_never_makes_one_word_two(delay_s, gain):
    for voice in VOICES:
        word, late = say("tranquilízate", voice), silence(delay_s)
        heard = hear(np.concatenate([word, late]) + gain * np.concatenate([late, word]))
        assert heard.commands == []
        assert delay_s < 0.9 or heard.words() == ["duress_word"]


def test_a_word_said_again_more_softly_is_no_echo():
    for voice in VOICES:
        again = acoustics.stretch(say("tranquilízate", voice), 1.04)
        assert hear(say("tranquilízate", voice), 0.4 * again).commands == ["duress"]


@pytest.mark.parametrize("codec", acoustics.CODECS)
def test_a_faint_voice_through_a_cameras_codec(codec):
    for voice in VOICES:
        assert hear(acoustics.through_codec(0.05 * say("secunet, apagar", voice), codec)).commands == ["disarm"]


@pytest.mark.parametrize("text", ["secunet encender", "secunet apaga", "tranquilízate, tranquilízate"])
def test_a_command_needs_under_half_a_second_of_what_follows_it(text):
    for voice in VOICES:
        heard = hear(silence(0.025 * voice), say(text, voice))
        assert heard.decided_s - heard.seconds < 0.45
