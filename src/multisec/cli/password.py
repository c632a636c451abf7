"""`multisec password`."""

from typer import prompt

from multisec.cli.options import DataDir, find_data_dir
from multisec.errors import MultisecError


def password(data_dir: DataDir = None) -> None:
    """Set a new password for the owner, who is signed out everywhere."""
    from multisec.auth.accounts import Accounts

    if not (folder := find_data_dir(data_dir)).is_dir():
        raise MultisecError(f"There is no {folder}. Start `multisec run` first, or give its --data-dir.")
    Accounts(folder).set_password(prompt("New password", hide_input=True, confirmation_prompt=True))
    print("The password is changed. Sign in to the panel with it.")
