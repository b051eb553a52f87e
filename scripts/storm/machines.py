"""The two machines, each of which is a HOME, and the gateway between them."""

import fcntl
import json
import socket
import sqlite3
import struct
import subprocess
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from journal import Journal

DRIVER = "driver"
# The storm has a network namespace to itself, so the port is free.
GATEWAY_PORT = 7331
GATEWAY_START_SECONDS = 60
RESTART_SECONDS = 0.5
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


class Machine:
    def __init__(self, name: str, home: Path, env: dict[str, str]) -> None:
        self.name, self.home = name, home
        self.state_home = home / ".c2c"
        self._env = {**env, "HOME": str(home), "C2C_MCP_CLIENT_PID": "1"}
        home.mkdir()

    def c2c(self, *words: str, session: str = DRIVER, cwd: Path | None = None) -> Any:
        """Runs c2c, and again for as long as other writers crowd it out."""
        env, command = {**self._env, "C2C_MCP_SESSION_ID": session}, ["c2c", *words, "--json"]
        while True:
            done = subprocess.run(command, check=False, env=env, cwd=cwd or self.home, capture_output=True, text=True)
            if done.returncode == 0:
                return json.loads(done.stdout)
            if "database is locked" not in done.stderr:
                raise RuntimeError(f"c2c {' '.join(words)} exited {done.returncode}: {done.stderr}{done.stdout}")

    def alive(self) -> set[tuple[str, str]]:
        """The session and alias of each agent here that c2c does not take for dead."""
        rows = self.c2c("list", "--global", "--all")
        return {(row["session_id"], row["alias"]) for row in rows if row["alive"] is not False}

    def roster(self) -> set[tuple[str, str]]:
        """The same for the other machine's agents, as the connector last heard."""
        entries = json.loads(self._value("SELECT roster FROM machines") or "[]")
        return {(entry["session_id"], entry["alias"]) for entry in entries}

    def outbox_size(self) -> int:
        """How many messages and receipts the other machine has yet to store."""
        return int(self._value("SELECT count(*) FROM outbox"))

    def _value(self, query: str) -> Any:
        with closing(sqlite3.connect(f"{(self.state_home / 'c2c.db').as_uri()}?mode=ro", 60, uri=True)) as store:
            row = store.execute(query).fetchone()
        return row and row[0]


class Gateway:
    """`c2c relay serve`, which is started again when it dies, as by a service manager."""

    def __init__(self, home: Path, env: dict[str, str], journal: Journal) -> None:
        self.home = home
        self._env, self._journal = {**env, "HOME": str(home)}, journal
        self._output = journal.path.with_name("gateway.txt")
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at = 0.0
        self._output_start = 0

    def start(self) -> None:
        self.home.mkdir(exist_ok=True)
        command = ["c2c", "relay", "serve", "--listen", f"127.0.0.1:{GATEWAY_PORT}", "--persist-dir", str(self.home)]
        with self._output.open("ab") as output:
            self._started_at, self._output_start = time.monotonic(), output.tell()
            self._process = subprocess.Popen(command, env=self._env, cwd=self.home, stdout=output, stderr=output)

    def stop(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)
            self._process.wait()
        self._process = None

    def keep_running(self) -> None:
        if self._process and self._process.poll() is not None and time.monotonic() > self._started_at + RESTART_SECONDS:
            text = self._output.read_bytes()[self._output_start :].decode()
            has_served = "relay serving on" in text
            self._journal.log(
                "gateway exited", code=self._process.returncode, had_answered=has_served, text=text[-600:]
            )
            self.start()


def pair(first: Machine, second: Machine) -> None:
    _await_gateway()
    for machine in (first, second):
        machine.c2c("relay", "setup", "--url", f"http://127.0.0.1:{GATEWAY_PORT}")
    code = first.c2c("relay", "pair", "--name", first.name)["code"]
    second.c2c("relay", "pair", code, "--name", second.name)


def raise_loopback() -> None:
    """A new network namespace has only loopback, and that is down."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def _await_gateway() -> None:
    deadline = time.monotonic() + GATEWAY_START_SECONDS
    while time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", GATEWAY_PORT)) == 0:
                return
        time.sleep(0.05)
    raise RuntimeError("The gateway did not start: its output is in logs/gateway.txt")
