"""Each agent's alias of the moment, which senders look up as they write.

An alias of an agent's own is never used for another, so a stale one can only be refused. A namesake's alias would
then mean somebody else, so it has a lock: senders share that, and the storm takes it while the alias is in doubt.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plan import Peer


class AliasInDoubt(Exception):
    """The alias may mean another agent just now."""


class Directory:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "aliases"

    def publish(self, peer: Peer, alias: str) -> None:
        replace_file(self._folder / peer.name, alias)

    def alias_of(self, peer: Peer) -> str:
        return (self._folder / peer.name).read_text()

    @contextmanager
    def address(self, peer: Peer, sender: Peer) -> Iterator[str]:
        """What `sender` calls the peer. For as long as this is open, it means nobody else."""
        with (self._folder / f"{peer.name}.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                raise AliasInDoubt from None
            alias = self.alias_of(peer)
            yield alias if peer.machine == sender.machine else f"{alias}@{peer.machine}"

    @contextmanager
    def withholding(self, peer: Peer) -> Iterator[None]:
        """Keeps senders from using a namesake's alias. Its session id and the ids of its messages stay in use."""
        with (self._folder / f"{peer.name}.lock").open("a") as lock:
            if peer.is_namesake:
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def replace_file(path: Path, text: str) -> None:
    draft = path.with_suffix(".new")
    draft.write_text(text)
    draft.chmod(0o700)
    os.replace(draft, path)
