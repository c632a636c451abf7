"""Makes commands out of the words that the microphones hear."""

from collections.abc import Callable

from multisec.events import Authority, Command, Detection, Word

VERBS: dict[str, str] = {Word.ARM: "arm", Word.DISARM: "disarm"}
WORDS = set(Word)
PAIR_WITHIN_S = 4.3  # 4 s of silence; a word's first and last sounds are timed a little inside it
SAME_COMMAND_S = 2.0  # how far apart two microphones may report one utterance
PAIR_ODDS = 7.4  # of a wake word and its verb, multiplied. Songs hold pairs of doubtful ones. Duress needs no more


class Grammar:
    """Both words of a command must come from one microphone, and each word serves once."""

    def __init__(self, authority_of: Callable[[str], Authority]) -> None:
        self._authority_of = authority_of
        self._openers: dict[tuple[str, str], Detection] = {}
        self._latest: dict[str, Command] = {}
        self._waiting: dict[str, Command] = {}

    def hear(self, word: Detection) -> list[Command]:
        if word.label not in WORDS or word.score < 0.5:
            return []
        key = word.source, Word.DURESS if word.label == Word.DURESS else Word.WAKE
        first = self._openers.pop(key, None)
        if word.label == Word.WAKE or not first or word.t - word.lasted_s - first.t > PAIR_WITHIN_S:
            if word.label not in VERBS:
                self._openers[key] = word
            return []
        if word.label in VERBS and first.score * word.score < PAIR_ODDS * (1 - first.score) * (1 - word.score):
            self._openers[key] = first
            return []
        command = Command(
            source=word.source,
            t=word.t,
            label=VERBS.get(word.label, "duress"),
            score=min(first.score, word.score),
            authority=self._authority_of(word.source),
        )
        if self._repeats(command):
            return []
        self._latest[command.label] = command
        if command.authority is Authority.NONE and command.label != "duress":
            self._waiting[command.label] = command  # a microphone with voice control may yet report it too
            return []
        self._waiting.pop(command.label, None)
        return [command]

    def tick(self, now: float) -> list[Command]:
        """The commands that only microphones without voice control heard."""
        due = [label for label, command in self._waiting.items() if now - command.t > SAME_COMMAND_S]
        return [self._waiting.pop(label) for label in due]

    def _repeats(self, command: Command) -> bool:
        earlier = self._latest.get(command.label)
        return (
            earlier is not None
            and earlier.source != command.source
            and abs(command.t - earlier.t) <= SAME_COMMAND_S
            and (command.label == "duress" or command.authority <= earlier.authority)
        )
