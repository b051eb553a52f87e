"""The world of a storm: a small disk, a clock, a copy of c2c, two machines and the agents, with their logs so far."""

import hashlib
import json
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from directory import Directory, replace_file
from journal import Event, Journal, Tail
from ledger import Ledger
from machines import DRIVER, Gateway, Machine, pair
from plan import MACHINES, Peer, Plan

INCIDENTS = ("refused", "exited", "crashed", "quit", "failed", "recalled")


class Stage:
    def __init__(self, folder: Path, program: Path, plan: Plan) -> None:
        self.folder, self.plan = folder, plan
        self.disk = folder / "disk"
        self.program = folder / "bin" / "c2c"
        for name in ("logs", "parts", "aliases", "disk", "shims"):
            (folder / name).mkdir()
        self.journal = Journal(folder / "logs", DRIVER)
        self.directory = Directory(folder)
        self.ledger = Ledger()
        self.agents: dict[str, subprocess.Popen[bytes]] = {}
        self.sessions = {peer.name: peer.name for peer in plan.peers}
        # Agents whose present process has joined the bus.
        self.joined: set[str] = set()
        # Agents that are not started again when they die.
        self.absent: set[str] = set()
        self.incidents: list[Event] = []
        self.heartbeats: Counter[str] = Counter()
        self.progress_at = time.monotonic()
        self._tail = Tail(folder / "logs")
        self._serial = 0

        size = 48 * 2**20 + 4000 * sum(map(len, plan.letters.values()))
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "storm", self.disk], check=True)
        subprocess.run(["mount", "-t", "tmpfs", "storm", "/dev/shm"], check=True)  # faketime leaves files there.
        self._copy_program(program)
        self._env = self._make_environment()
        self.set_clock(0)
        self.open_gate(0)
        env = {**self._env, **self._clock_variables}
        self.machines = {name: Machine(name, self.disk / name, env) for name in MACHINES}
        self.gateway = Gateway(self.disk / "gateway", env, self.journal)

    def start_agents(self) -> None:
        self.gateway.start()
        pair(*self.machines.values())
        self.journal.log("called", agent=DRIVER, alias=DRIVER)
        for machine in self.machines.values():
            machine.c2c("register", "--alias", DRIVER)
            machine.c2c("config", "set", "wakeBudget", "0", "--global")
        (self.folder / "parts/cast.json").write_text(json.dumps([asdict(peer) for peer in self.plan.peers]))
        for peer in self.plan.peers:
            repository = self._repository(peer)
            if not repository.exists():
                subprocess.run(["git", "init", "-q", repository], check=True, env={"PATH": self._env["PATH"]})
                with (repository / ".git/config").open("a") as config:
                    config.write(f'[remote "origin"]\n\turl = {_origin(peer)}\n')
            letters = [asdict(letter) for letter in self.plan.letters[peer.name]]
            (self.folder / "parts" / f"{peer.name}.json").write_text(json.dumps(letters))
            self.publish(peer, peer.first_alias)
            self.start(peer)

    def end_agents(self) -> None:
        self.absent.update(self.agents)
        for agent in self.agents.values():
            agent.terminate()

    def start(self, peer: Peer) -> None:
        """Starts a process for an agent's present session."""
        self.joined.discard(peer.name)
        self.absent.discard(peer.name)
        machine, session = self.machines[peer.machine], self.sessions[peer.name]
        fingerprint = hashlib.sha256(_origin(peer).encode()).hexdigest()[:12]
        identity = _identity_variables(peer, session, self.directory.alias_of(peer))
        env = {
            **self._env,
            "HOME": str(machine.home),
            "DOORBELL": f"{machine.state_home}/repos/{fingerprint}/broker/{session}.inbox.json",
            "AGENT_ENV": json.dumps({**self._clock_variables, **identity}),
        }
        command = [
            sys.executable,
            "-B",
            str(Path(__file__).with_name("agent.py")),
            str(self.folder),
            peer.name,
            session,
        ]
        self.agents[peer.name] = subprocess.Popen(command, env=env, cwd=self._repository(peer))

    def run_as(self, peer: Peer, *words: str) -> Any:
        """Runs c2c as a shell of an agent's present session would."""
        return self.machines[peer.machine].c2c(*words, session=self.sessions[peer.name], cwd=self._repository(peer))

    def sweep(self, peer: Peer) -> list[str]:
        """Sweeps an agent's broker, and gives the ids of the sessions that left the list."""
        # A registered session would sweep its own broker.
        swept = self.machines[peer.machine].c2c("sweep", session="sweeper", cwd=self._repository(peer))
        return [row["session_id"] for row in swept["dropped_regs"]]

    def publish(self, peer: Peer, alias: str) -> None:
        self.journal.log("called", agent=peer.name, alias=alias)
        self.directory.publish(peer, alias)

    def fresh(self, stem: str) -> str:
        """A word that the storm has not used before."""
        self._serial += 1
        return f"{stem}{self._serial}"

    def write_to(self, peer: Peer) -> tuple[str, str]:
        """Writes to an agent by the id of its first session, and gives the entry that the ledger will have for that."""
        return self._probe(peer, self.machines[peer.machine], ["--session", peer.name])

    def write_across(self, peer: Peer) -> tuple[str, str]:
        """The same from the other machine, by the agent's alias."""
        return self._probe(peer, self._other_machine(peer), [f"{self.directory.alias_of(peer)}@{peer.machine}"])

    def unlisted(self, peers: list[Peer]) -> list[str]:
        """Those of some agents that c2c does not list as alive, under their present session and alias."""
        alive = {entry for machine in self.machines.values() for entry in machine.alive()}
        return [peer.name for peer in peers if (self.sessions[peer.name], self.directory.alias_of(peer)) not in alive]

    def is_reported(self, peer: Peer) -> bool:
        """Whether the other machine knows an agent by its present session and alias."""
        return (self.sessions[peer.name], self.directory.alias_of(peer)) in self._other_machine(peer).roster()

    def open_gate(self, rounds: int) -> None:
        """Lets the agents send the letters of so many rounds."""
        replace_file(self.folder / "gate", str(rounds))

    def set_clock(self, offset: int) -> None:
        """Puts c2c's clock so many seconds, less than a day, from the machine's."""
        self.clock = offset
        hours, seconds = divmod(abs(offset), 3600)
        zone = f"UTC{'-' if offset > 0 else '+'}{hours}:{seconds // 60:02}:{seconds % 60:02}"
        # When Linux's clock is set, the start times that `ps` shows move with it. faketime alone would leave them.
        replace_file(self.folder / "shims/ps", f'#!/bin/sh\nTZ={zone} exec {shutil.which("ps")} "$@"\n')
        replace_file(self.folder / "clock", f"{offset:+}\n")

    def wait(self, is_done: Callable[[], object], seconds: float) -> bool:
        """Follows the logs and restarts crashed agents and the gateway, until `is_done` or for so long."""
        deadline = time.monotonic() + seconds
        while True:
            self._catch_up()
            if is_done():
                return True
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)

    def wait_while_moving(self, is_done: Callable[[], object], patience: float) -> bool:
        """The same, until no planned mail has moved for `patience` seconds."""
        self.progress_at = time.monotonic()
        self.wait(lambda: is_done() or time.monotonic() > self.progress_at + patience, float("inf"))
        return bool(is_done())

    def has_sent(self, letters: float) -> bool:
        return self.ledger.sent >= letters

    def _catch_up(self) -> None:
        for event in self._tail.news():
            kind, name = event["event"], event["by"]
            if kind == "shown" and event["body"] == "heartbeat":
                self.heartbeats[name] += 1
            elif kind == "joined" and event["pid"] == self.agents[name].pid:
                self.joined.add(name)
                self.progress_at = time.monotonic()
            elif kind in INCIDENTS:
                self.incidents.append(event)
            elif self.ledger.record(event):
                self.progress_at = time.monotonic()
        self.gateway.keep_running()
        for peer in self.plan.peers:
            code = self.agents[peer.name].poll()
            if code is not None and peer.name not in self.absent:
                if code != -9:
                    raise RuntimeError(f"The agent {peer.name} exited {code}")
                self.start(peer)

    def _probe(self, peer: Peer, machine: Machine, address: list[str]) -> tuple[str, str]:
        token = self.fresh("probe")
        body = f"direct:{token}"
        receipt = machine.c2c("send", *address, body, "--key", token)
        self.journal.log("confirmed", token=token, body=body, id=receipt["message_id"], writer=DRIVER, to=[peer.name])
        return peer.name, body

    def _other_machine(self, peer: Peer) -> Machine:
        return next(machine for name, machine in self.machines.items() if name != peer.machine)

    def _repository(self, peer: Peer) -> Path:
        return self.folder / f"{peer.machine}-clone{peer.project}"

    def _copy_program(self, program: Path) -> None:
        self.program.parent.mkdir()
        shutil.copy(program, self.program)
        if (program.parent / "lib").is_dir():
            shutil.copytree(program.parent / "lib", self.program.parent / "lib")
            self.program.write_text(program.read_text().replace(f"{program.parent}/lib", f"{self.program.parent}/lib"))

    def _make_environment(self) -> dict[str, str]:
        library = subprocess.check_output(["faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD"], text=True)
        self._clock_variables = {
            "LD_PRELOAD": library.strip(),
            "FAKETIME_TIMESTAMP_FILE": str(self.folder / "clock"),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_DISABLE_SHM": "1",
            "NO_FAKE_STAT": "1",
        }
        return {
            "PATH": f"{self.program.parent}:{self.folder}/shims:/usr/bin:/bin",
            "DENO_DIR": str(self.folder / "cache"),
            "GIT_CEILING_DIRECTORIES": str(self.folder),
            "LANG": "C.UTF-8",
            "C2C_OFFLINE_MAIL_TTL_S": "0",  # A sweep takes an ended agent off the list even if it has new mail.
        }


def _identity_variables(peer: Peer, session: str, alias: str) -> dict[str, str]:
    if peer.kind == "hook":
        return {"CLAUDE_PID": "$$", "CLAUDE_CODE_SESSION_ID": session, "C2C_MCP_AUTO_REGISTER_ALIAS": alias}
    return {} if peer.kind == "attach" else {"C2C_MCP_SESSION_ID": session, "C2C_MCP_CLIENT_PID": "$$"}


def _origin(peer: Peer) -> str:
    return f"https://example.invalid/storm{peer.project}"
