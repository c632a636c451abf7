"""Opens what a running site keeps on disk."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from multisec.auth.accounts import Accounts
from multisec.errors import MultisecError
from multisec.runtime.clock import Clock
from multisec.runtime.restore import RestoredSite, restore_site
from multisec.storage.site_store import SiteStore


@dataclass(frozen=True)
class DataDirectory:
    path: Path
    store: SiteStore
    accounts: Accounts
    restored: RestoredSite


@contextmanager
def open_data_directory(path: Path, clock: Clock) -> Iterator[DataDirectory]:
    """Lock `path` for this process. A disk that is full or read-only does not leave the shop unguarded."""
    with ExitStack() as stack:
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / "run.lock", timeout=0))
        except Timeout:
            raise MultisecError(f"multisec already runs from {path}. Stop it, or give another --data-dir.") from None
        except OSError as error:
            has_data = os.access(path, os.R_OK) and path.is_dir() and any(path.iterdir())
            if not has_data and error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise MultisecError(f"Cannot write to {path}: {error.strerror}. Give another --data-dir.") from None
        store = stack.enter_context(closing(SiteStore(path)))
        yield DataDirectory(path, store, Accounts(path), restore_site(store, path, clock))
