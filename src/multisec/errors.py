"""The one exception that users see."""

from multisec.i18n.faults import Fault, FaultCode


class MultisecError(Exception):
    """A fault that the user can mend. Its argument is a `Fault`, or one line of text: the cause, then the fix."""


def describe(error: Exception) -> str:
    """The text of an unforeseen error could hold a password, so only its kind is given."""
    return str(error) if isinstance(error, MultisecError) else f"unexpected {type(error).__name__}"


def get_fault(error: Exception) -> Fault:
    if error.args and isinstance(error.args[0], Fault):
        return error.args[0]
    return Fault(FaultCode.OTHER, {"text": describe(error)})
