"""`multisec train keywords`."""

from collections import Counter
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from math import ceil

from multisec.detectors.keywords.detector import KeywordDetector
from multisec.detectors.model import Model, verifier_of
from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE, AudioChunk, Word
from multisec.training.export import load_checkpoint, write_card
from multisec.training.job import Job
from multisec.training.keywords import files, mixture, stages
from multisec.training.keywords.allowances import describe, tightened
from multisec.training.keywords.corpus import Corpus
from multisec.training.keywords.own_voice import read_own
from multisec.training.keywords.own_words import warnings_about, with_own
from multisec.training.keywords.said import Said, with_words
from multisec.training.keywords.scenes import Scenes
from multisec.training.keywords.spotter import SpotterNet
from multisec.training.keywords.texts import USUAL_WORDS, vocabulary_of
from multisec.training.keywords.transcripts import transcribed
from multisec.training.keywords.verifier import ORIGIN, VerifierNet
from multisec.training.recordings import Recording, read_sounds, read_speech

LESSON_SHARE = 0.4  # of the utterances; the rest are other words
VALIDATION_SHARE = 0.12
OWN_VOICE_SHARE = 0.08
ADAPTING_PACE = 0.4  # of the learning rates, when there is no real speech to keep the stages from forgetting it


def train(job: Job) -> None:
    if not (job.data or job.start):
        raise MultisecError("--start origin needs real speech to learn from. Give --data too.")
    spotter = SpotterNet()
    if job.start:
        load_checkpoint(spotter, job.start)
    before = Model("keywords", job.start) if job.start else None
    vocabulary = with_own(vocabulary_of(before) if before else USUAL_WORDS, job.phrases, job.language)
    warnings = [line for word in job.phrases for way in vocabulary[word] for line in warnings_about(word, way)]
    for line in warnings:
        print(f"Warning: {line}", flush=True)
    own = read_own(job.recordings, vocabulary) if job.recordings else []

    corpus = Corpus(job.out / "corpus", vocabulary, job.kokoro_voices)
    spoken = speak(corpus, "train", job.utterances, 1)
    if not spoken["lesson"]:
        raise MultisecError("There is nothing to learn the words from. Set --piper or --espeak above 0.")
    speech = transcribed(read_speech(job.data, "train"), job.out / "transcripts.json") if job.data else []
    noise = [each for each in read_sounds(job.data, "train") if each.label == "background"] if job.data else []
    shares = [*mixture.real(speech), *(each for kind in spoken for each in mixture.synthetic(kind, spoken[kind]))]
    shares += [([each for each in own if each.label], OWN_VOICE_SHARE)] if own else []
    scenes = Scenes(shares, [each.samples for each in noise])

    # What is saved on the way is no start for a run with other words or recordings.
    key = sha256(repr([vocabulary, [(each.label, len(each.samples)) for each in own]]).encode()).hexdigest()[:12]
    work, pace = replace(job, out=job.out / f"work-{key}"), 1 if job.data else ADAPTING_PACE
    work.out.mkdir(exist_ok=True)
    verifier = _verifier(job, work, before, scenes, pace)
    stages.fit_spotter(work, spotter, scenes, verifier, pace)

    checks = {"synthetic": [*chain(*speak(corpus, "val", job.utterances, VALIDATION_SHARE).values())]}
    checks |= {"real": read_speech(job.data, "val")} if job.data else {}
    checks |= {"your own recordings (which it learned from)": own} if own else {}
    words = tightened(describe(vocabulary), verifier, [each.samples for each in own if not each.label])
    model = files.write_spotter(job, spotter, words)
    sources = {each.source for each in chain(*spoken.values(), speech, noise, own)}
    results = [_validate(name, with_words(each, vocabulary), model, verifier) for name, each in checks.items()]
    write_card(job, f"random weights and {ORIGIN}", sources, [*results, *(f"warning: {each}" for each in warnings)])


def speak(corpus: Corpus, split: str, counts: dict[str, int], share: float) -> dict[str, list[Recording]]:
    return {
        kind: corpus.speak(split, kind, {engine: ceil(count * share * part) for engine, count in counts.items()})
        for kind, part in (("lesson", LESSON_SHARE), ("other words", 1 - LESSON_SHARE))
    }


def _verifier(job: Job, work: Job, before: Model | None, scenes: Scenes, pace: float) -> Model:
    steps, path = job.steps // 2 if job.verifier_steps is None else job.verifier_steps, job.out / files.VERIFIER_FILE
    if before and not steps:
        path.write_bytes(verifier_of(before).path.read_bytes())
        return Model(files.VERIFIER, path)
    net = VerifierNet()
    if before:
        files.read_verifier(net, verifier_of(before).path)
    else:
        net.load_origin()
    stages.fit_verifier(replace(work, name=files.VERIFIER, steps=steps, batch=job.batch // 2), net, scenes, pace)
    return files.write_verifier(job, net)


def _validate(name: str, recordings: list[Said], spotter: Model, verifier: Model) -> str:
    said, right, false = Counter[str](), Counter[str](), 0
    for each in recordings:
        detector = KeywordDetector(spotter, verifier)
        found = [*detector.feed(AudioChunk("", 0, each.recording.samples)), *detector.flush()]
        truth, heard = Counter(each.words), Counter(one.label for one in found if one.score >= 0.5)
        said, right, false = said + truth, right + (truth & heard), false + (heard - truth).total()
    minutes = sum(len(each.recording.samples) for each in recordings) / SAMPLE_RATE / 60
    words = "".join(f"{word} heard {right[word]} of {said[word]} times; " for word in Word if said[word])
    return f"{name}: {words}{false} false words in {minutes:.1f} minutes"
