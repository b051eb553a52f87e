"""The faults of processes, disks, clocks and the relay. Each gives the evidence that it struck, or nothing if it did not."""

import fcntl
import os
import shutil
import signal
import struct
import time
from contextlib import suppress
from datetime import datetime

from machines import DRIVER
from orders import CRASH_AFTER, CRASH_BEFORE, FAIL_DROPPING, FAIL_KEEPING, FAILURES_IN_A_ROW
from plan import HOME
from processes import running, send_signal, state_of
from strike import STRIKE_SECONDS, Evidence, Strike

FARTHEST_JUMP = 6 * 3600
# The byte of a -shm file that SQLite locks while it writes.
WRITER_BYTE = 120
FLOCK = "hhqqi"


class Faults(Strike):
    def kill(self) -> Evidence:
        """Kills c2c processes of every kind, at whatever they are doing."""
        self._release()
        roles: list[str] = []
        for _ in range(6):
            self._pause(self._dice.uniform(0, 0.3))
            roles += self._kill_one_of_each_role()
        relaying = sum(role in ("gateway", "connector") for role in roles)
        return {"killed": len(roles), "relaying": relaying, "roles": sorted(set(roles))} if relaying else None

    def kill_writer(self) -> Evidence:
        """Kills processes in the middle of their transactions."""
        self._release()
        for _ in range(3):
            writer = self._stop_writer()
            if writer is None:
                return None
            send_signal(writer, signal.SIGKILL)
        return {"killed": 3}

    def crash_agent(self) -> Evidence:
        """Kills agents that hold mail: some before their model is shown it, and some just after."""
        stage = self._stage
        victims = []
        for kind in ("attach", "hook"):
            # While a namesake is down, its alias means another agent to the other machine.
            victims += self._pick(2, [peer for peer in self._running() if peer.kind == kind and not peer.is_namesake])
        for at, peer in enumerate(victims):
            stage.agents[peer.name].send_signal(CRASH_AFTER if at % 2 else CRASH_BEFORE)
        for peer in victims:
            stage.write_to(peer)
        self._release()
        if not stage.wait(lambda: len(self._incidents("crashed")) >= len(victims), STRIKE_SECONDS):
            return None
        return {"crashed": len(victims), "holding": sum(event["holding"] for event in self._incidents("crashed"))}

    def fail_turns(self) -> Evidence:
        """Fails agents' requests to their model. Each must be woken again, with its mail or with the ids of that."""
        stage = self._stage
        attached = self._pick(2, [peer for peer in self._running() if peer.kind == "attach"])
        victims = attached + self._pick(1, [peer for peer in self._running() if peer.kind == "hook"])
        for at, peer in enumerate(victims):
            stage.agents[peer.name].send_signal(FAIL_KEEPING if at else FAIL_DROPPING)
        probes = {stage.write_to(peer) for peer in victims}
        self._release()
        failures = FAILURES_IN_A_ROW * len(victims)
        has_recovered = stage.wait(
            lambda: len(self._incidents("failed")) >= failures and probes <= stage.ledger.shown, STRIKE_SECONDS
        )
        recalled = sum(len(event["ids"]) for event in self._incidents("recalled"))
        return {"failed": failures, "recalled": recalled} if has_recovered and recalled else None

    def lose_relay(self) -> Evidence:
        """Kills the gateway and deletes its database, with the packets in that. Mail piles up until it is back."""
        stage = self._stage

        def waiting() -> int:
            return sum(machine.outbox_size() for machine in stage.machines.values())

        # Mail to an agent that the other machine has heard of follows it through whichever fault comes next.
        recipient = self._dice.choice([peer for peer in stage.plan.peers if not peer.is_namesake])
        stage.wait(lambda: stage.is_reported(recipient), STRIKE_SECONDS)
        self._release()
        stage.wait(waiting, 1)
        stage.gateway.stop(signal.SIGKILL)
        shutil.rmtree(stage.gateway.home)
        stage.write_across(recipient)
        self._pause(min(self._outage, 3))
        held_up = waiting()
        stage.gateway.start()
        return {"waiting": held_up} if held_up else None

    def freeze(self) -> Evidence:
        """Stops agents and c2c processes, wherever they are."""
        self._release()
        everyone = running()
        victims = [process.pid for process in self._dice.sample(everyone, len(everyone) // 4)]
        for pid in victims:
            send_signal(pid, signal.SIGSTOP)
        self._pause(min(self._outage, 3))
        frozen = sum(state_of(pid) == "T" for pid in victims)
        for pid in victims:
            send_signal(pid, signal.SIGCONT)
        return {"frozen": frozen} if frozen else None

    def freeze_writer(self) -> Evidence:
        """Stops a process in the middle of its transaction, and kills others, which must then start behind it."""
        self._release()
        writer = self._stop_writer()
        if writer is None:
            return None
        self._kill_one_of_each_role(sparing=writer)
        self._pause(self._outage)
        has_held = writer in self._writers()
        send_signal(writer, signal.SIGCONT)
        return {"seconds": self._outage, "refusals": len(self._incidents("refused", "locked"))} if has_held else None

    def fill_disk(self) -> Evidence:
        """Takes every free byte, and each one that is freed. Processes are killed, and must start on the full disk."""
        stage, path = self._stage, self._stage.disk / "filler"
        with path.open("wb", buffering=0) as filler:

            def is_refused() -> bool:
                with suppress(OSError):
                    while True:
                        filler.write(bytes(2**20))
                return bool(self._incidents("refused", "disk is full"))

            for machine in stage.machines.values():
                machine.c2c("list")  # As it exits it empties SQLite's log, whose old pages would be room to write in.
            is_refused()
            self._release()
            has_struck = stage.wait(is_refused, STRIKE_SECONDS)
            self._kill_one_of_each_role()
            stage.wait(lambda: is_refused() and False, min(self._outage, 4))
        path.unlink()
        return {"refusals": len(self._incidents("refused", "disk is full"))} if has_struck else None

    def clock_forward(self) -> Evidence:
        return self._jump(self._dice.randint(self._stage.clock + 60, max(FARTHEST_JUMP, self._stage.clock + 60)))

    def clock_back(self) -> Evidence:
        return self._jump(self._dice.randint(min(-FARTHEST_JUMP, self._stage.clock - 60), self._stage.clock - 60))

    def delete_doorbells(self) -> Evidence:
        """Deletes every doorbell and flag, and one broker's whole folder."""
        self._release()
        disk = self._stage.disk
        files = [*disk.glob("*/.c2c/**/*.inbox.json"), *disk.glob("*/.c2c/flags/*")]
        for file in files:
            file.unlink(missing_ok=True)
        shutil.rmtree(self._dice.choice(sorted(disk.glob("*/.c2c/repos/*/broker"))), ignore_errors=True)
        return {"deleted": len(files)} if files else None

    def swap_binary(self) -> Evidence:
        """Puts a new file in c2c's place, as an upgrade does. Running ones must then make way for it."""
        self._release()
        program = self._stage.program
        os.replace(shutil.copy(program, program.with_suffix(".new")), program)

        def moved() -> int:
            return sum(event["code"] == 0 for event in self._incidents("exited"))

        return {"swaps": 1, "moved": moved()} if self._stage.wait(moved, STRIKE_SECONDS) else None

    def _jump(self, offset: int) -> Evidence:
        stage, before = self._stage, self._stage.clock
        self._release()
        stage.set_clock(offset)
        started = time.time()
        schedule = stage.machines[HOME].c2c("schedule", "create", DRIVER, "30d", "What time is it?")
        read = datetime.fromisoformat(schedule["fire_at"]).timestamp() - 30 * 86400 - offset
        has_struck = started - 1 <= read <= time.time() + 1
        stage.machines[HOME].c2c("schedule", "rm", schedule["schedule_id"])
        return {"jumps": 1, "seconds": abs(offset - before)} if has_struck else None

    def _kill_one_of_each_role(self, sparing: int = 0) -> list[str]:
        everyone = running()
        self._dice.shuffle(everyone)
        victims = {process.role: process.pid for process in everyone if process.role and process.pid != sparing}
        for pid in victims.values():
            send_signal(pid, signal.SIGKILL)
        return list(victims)

    def _stop_writer(self) -> int | None:
        deadline = time.monotonic() + STRIKE_SECONDS
        while time.monotonic() < deadline:
            if not (writers := self._writers()):
                continue
            writer = self._dice.choice(writers)
            send_signal(writer, signal.SIGSTOP)
            while state_of(writer) not in "TZ":
                time.sleep(0.001)
            if writer in self._writers() and state_of(writer) == "T":
                return writer
            send_signal(writer, signal.SIGCONT)
        return None

    def _writers(self) -> list[int]:
        """The process that holds the write lock of each machine's store, where one does."""
        writers = []
        for machine in self._stage.machines.values():
            with (machine.state_home / "c2c.db-shm").open("rb") as file:
                question = struct.pack(FLOCK, fcntl.F_WRLCK, os.SEEK_SET, WRITER_BYTE, 1, 0)
                kind, *_, pid = struct.unpack(FLOCK, fcntl.fcntl(file, fcntl.F_GETLK, question))
            writers += [] if kind == fcntl.F_UNLCK else [pid]
        return writers
