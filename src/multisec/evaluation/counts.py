"""The figures of a yes-or-no test."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self


@dataclass(frozen=True)
class Counts:
    found: int
    missed: int
    flagged: int
    """Wrongly."""
    passed: int

    @classmethod
    def of(cls, truths: Sequence[bool], answers: Sequence[bool]) -> Self:
        pairs = list(zip(truths, answers, strict=True))
        return cls(*(pairs.count(each) for each in ((True, True), (True, False), (False, True), (False, False))))

    def figures(self) -> dict[str, float | None]:
        """A share of nothing is None."""
        with_it, without = self.found + self.missed, self.flagged + self.passed
        shares = {
            "accuracy": (self.found + self.passed, with_it + without),
            "precision": (self.found, self.found + self.flagged),
            "recall": (self.found, with_it),
            "f1": (2 * self.found, (with_it + self.found + self.flagged) * bool(with_it)),
            "flagged_share": (self.flagged, without),
        }
        return asdict(self) | {
            name: round(part / whole, 4) if whole else None for name, (part, whole) in shares.items()
        }
