"""The processes of the storm's own pid namespace, which are all that it can see or signal."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Process:
    pid: int
    words: list[str]

    @property
    def role(self) -> str | None:
        """Its subcommand or its part in the relay, if it is c2c."""
        start = next((at for at, word in enumerate(self.words) if word.endswith(("/main.js", "/c2c"))), None)
        if start is None or self.words[0].endswith("sh"):
            return None
        if self.words[start + 1 : start + 3] in (["relay", "serve"], ["relay", "connect"]):
            return "gateway" if self.words[start + 2] == "serve" else "connector"
        return "listen" if "listen" in self.words else "".join(self.words[start + 1 : start + 2])

    def handles(self) -> int:
        with suppress(OSError):
            return len(os.listdir(f"/proc/{self.pid}/fd"))
        return 0


def running() -> list[Process]:
    """All but the storm itself, and those that have exited."""
    found = []
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        with suppress(OSError):
            line = Path(f"/proc/{pid}/cmdline").read_text()
            if line and pid not in (1, os.getpid()):
                found.append(Process(pid, line.rstrip("\0").split("\0")))
    return found


def state_of(pid: int) -> str:
    """`T` if it is stopped, `Z` if it has ended."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "Z"


def send_signal(pid: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)
