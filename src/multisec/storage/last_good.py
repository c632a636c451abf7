"""The last good copy of a file's content."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from multisec.errors import MultisecError
from multisec.storage.files import open_private

DIRECTORY_NAME = "last-good"
BLOCK_BYTES = 32_768
SEQUENCE_BYTES = 8


class LastGoodCopy:
    """Two files that are overwritten in turn, each with a sequence number and zlib's checksum.

    They are padded and written in place, so a write needs no free space, and a torn write leaves the other file.
    """

    def __init__(self, data_directory: Path, name: str) -> None:
        self._paths = [data_directory / DIRECTORY_NAME / f"{name}.{index}" for index in range(2)]
        self._sequence: int | None = None

    def read(self) -> bytes | None:
        records = []
        for path in self._paths:
            with suppress(OSError, zlib.error):
                records.append(zlib.decompress(path.read_bytes()))
        newest = max(records, default=None)  # each starts with its big-endian sequence number
        self._sequence = int.from_bytes(newest[:SEQUENCE_BYTES]) if newest else 0
        return newest and newest[SEQUENCE_BYTES:]

    def write(self, content: bytes) -> None:
        if self._sequence is None:
            self.read()
        for _ in range(1 if self._sequence else 2):  # the first write allocates both files
            sequence = (self._sequence or 0) + 1
            self._overwrite(self._paths[sequence % 2], zlib.compress(sequence.to_bytes(SEQUENCE_BYTES) + content, 1))
            self._sequence = sequence

    def replace(self, content: bytes) -> None:
        """Write both files, so that no earlier secret remains. Unlike `write`, this allows for another process."""
        if self.read() != content:
            self.write(content)
            self.write(content)

    @staticmethod
    def _overwrite(path: Path, record: bytes) -> None:
        try:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(path, "r+b", opener=open_private) as file:
                size = max(os.fstat(file.fileno()).st_size, (len(record) // BLOCK_BYTES + 1) * BLOCK_BYTES)
                file.write(record.ljust(size, b"\0"))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise MultisecError(f"{path} cannot be written: {error.strerror}.") from None
