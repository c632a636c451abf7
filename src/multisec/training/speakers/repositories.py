"""Reads files from local clones of the repositories in `datasets/speakers/sources.csv`, at their pinned commits."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from multisec.errors import MultisecError
from multisec.training.manifest import read_table


@dataclass(frozen=True)
class Repository:
    directory: Path
    """A clone, which may be bare."""
    commit: str
    path: str
    """The directory or file of the corpus inside the repository."""

    def list_files(self) -> list[str]:
        return self._run_git("ls-tree", "-rz", "--name-only", self.commit, self.path).decode().split("\0")[:-1]

    def read_file(self, path: str) -> bytes:
        return next(self.read_files([path]))

    def read_files(self, paths: list[str]) -> Iterator[bytes]:
        """One git process serves all `paths`: a process for each would take longer than decoding them."""
        output = self._run_git("cat-file", "--batch", stdin="".join(f"{self.commit}:{path}\n" for path in paths))
        offset = 0
        for path in paths:
            start = output.index(b"\n", offset) + 1
            size = output[offset:start].split()[-1]
            if not size.isdigit():
                raise MultisecError(f"{self.directory} has no file {path} at commit {self.commit}.")
            offset = start + int(size) + 1
            yield output[start : offset - 1]

    def _run_git(self, *arguments: str, stdin: str = "") -> bytes:
        command = ["git", "-C", str(self.directory), *arguments]
        try:
            return subprocess.run(command, input=stdin.encode(), capture_output=True, check=True).stdout
        except FileNotFoundError:
            raise MultisecError("--corpora needs the program git. Install it.") from None
        except subprocess.CalledProcessError:
            raise MultisecError(
                f"{self.directory} is not a git repository with commit {self.commit}. "
                "Clone it as datasets/README.md describes."
            ) from None


def find_repositories(corpora_directory: Path, source: str) -> list[Repository]:
    """Each clone is expected at `corpora_directory/OWNER/NAME`."""
    table = Path(str(files("multisec.datasets"))) / "speakers" / "sources.csv"
    return [
        Repository(corpora_directory / row["repository"], row["commit"], row["path"])
        for row in read_table(table, "source", "repository", "commit", "path")
        if row["source"] == source
    ]
