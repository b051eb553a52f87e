"""Runs a storm on the built c2c, then has its logs checked. See docs/internals/storm.md."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from faults import FARTHEST_JUMP, Faults
from lives import Lives
from machines import raise_loopback
from plan import make_plan
from processes import running
from stage import Stage

HERE = Path(__file__).resolve().parent
NAMESPACES = ["unshare", "--map-root-user", "--mount", "--net", "--pid", "--mount-proc", "--kill-child"]
# A shell is the namespace's first process, since it reaps orphans.
REAPER = ["sh", "-c", '"$@"; exit $?', "sh"]
# The next fault comes while this share of a round's letters is still to be sent.
OVERLAP = 0.2
LASTING_ROLES = ("attach", "mcp", "listen", "connector", "gateway")
FAULTS = {name: kind for kind in (Faults, Lives) for name in vars(kind) if not name.startswith("_")}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="deno task storm", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--seed", type=int, default=1, help="fixes who sends what, and the order of the faults")
    parser.add_argument("--peers", type=int, default=50, help="how many agents, from 10 up")
    parser.add_argument("--messages", type=int, default=100_000, help="how many they send, besides answers")
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=[*FAULTS], metavar="NAME", help="which ones")
    parser.add_argument("--passes", type=int, default=3, help="how often each fault strikes")
    parser.add_argument("--outage", type=float, default=12, help="for how many seconds a writer is frozen")
    parser.add_argument("--patience", type=float, default=90, help="after how many still seconds mail counts as lost")
    parser.add_argument("--folder", type=Path, help="a new folder in which the logs are kept")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peers < 10 or options.messages < 1 or options.passes < 1:
        parser.error("give at least 10 peers, 1 message and 1 pass")
    if options.inside and (os.getppid(), os.getpid()) != (1, 2):
        parser.error("--inside is for the storm's own namespace: leave it out")
    if not options.inside and options.folder and options.folder.exists():
        parser.error(f'"{options.folder}" exists: name a new folder')
    if not shutil.which("faketime"):
        parser.error("faketime is missing. Install it with: sudo apt-get install faketime")
    return options


def launch(options: argparse.Namespace) -> int:
    folder: Path = (options.folder or Path(tempfile.mkdtemp(prefix="c2c-storm-"))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if "C2C_BIN" not in os.environ:
        subprocess.run(["deno", "task", "build", folder / "dist"], check=True)
        os.environ["C2C_BIN"] = str(folder / "dist/c2c")
    again = [sys.executable, "-B", __file__, *sys.argv[1:], "--folder", str(folder), "--inside"]
    code = subprocess.call([*NAMESPACES, *REAPER, *again]) or subprocess.call(
        [sys.executable, HERE / "check.py", folder]
    )
    if code == 0 and not options.folder:
        shutil.rmtree(folder)
    else:
        print(f"The logs are in {folder}", file=sys.stderr)
    return code


def storm(options: argparse.Namespace) -> None:
    size = {"peers": options.peers, "messages": options.messages, "passes": options.passes}
    plan = make_plan(options.seed, faults=options.faults, **size)
    raise_loopback()
    stage = Stage(options.folder, Path(os.environ["C2C_BIN"]).resolve(), plan)
    stage.journal.log("planned", seed=options.seed, faults=[name for name, _ in plan.faults], **size)
    stage.start_agents()
    if not stage.wait_while_moving(lambda: len(stage.joined) == len(plan.peers), 120):
        raise RuntimeError(f"Only {len(stage.joined)} agents joined: {stage.incidents[-3:]}")
    if not stage.wait(lambda: all(map(stage.is_reported, plan.peers)), 120):
        raise RuntimeError("The machines have not heard of each other's agents")
    beating = plan.peers[0].name
    stage.run_as(plan.peers[0], "schedule", "set", "beat", "-i", "2s", "-m", "heartbeat", "--no-only-when-idle")
    count_handles(stage, "before")

    latest = 0
    for number, (name, seed) in enumerate(plan.faults, 1):
        faults = FAULTS[name](stage, seed=seed, outage=options.outage, release=partial(stage.open_gate, number))
        evidence = getattr(faults, name)()
        stage.journal.log("fault", name=name, evidence=evidence)
        print(f"{number}/{len(plan.faults)} {name}: {evidence}, {stage.ledger.sent} sent", file=sys.stderr)
        latest = max(latest, stage.clock)
        take_roll(stage)
        enough = options.messages * (number - OVERLAP) / len(plan.faults)
        stage.wait_while_moving(partial(stage.has_sent, enough), options.patience)
    stage.wait_while_moving(partial(stage.has_sent, options.messages), options.patience)
    stage.open_gate(len(plan.faults) + 1)  # For the responses that wait for a later round.

    # Every schedule is now due. Then, hours earlier, every peer must still wake and the interval must still fire.
    for offset in (latest + 120, -FARTHEST_JUMP):
        stage.set_clock(offset)
        stage.wait(lambda: False, 2)
        beats = stage.heartbeats[beating]
        for peer in plan.peers:
            stage.write_to(peer)
        stage.wait_while_moving(lambda: stage.ledger.is_settled, options.patience)
    is_beating = stage.wait(lambda: stage.heartbeats[beating] > beats + 1, options.patience)
    stage.journal.log("heartbeat", is_beating=is_beating)
    take_roll(stage)
    count_handles(stage, "after")
    # An ephemeral body stays on its sender's machine until word comes that it has been seen.
    stage.wait(lambda: not any(machine.outbox_size() for machine in stage.machines.values()), options.patience)
    stage.end_agents()
    for machine in stage.machines.values():
        machine.c2c("relay", "disconnect")
    stage.gateway.stop(signal.SIGTERM)
    stage.wait(lambda: not running(), 30)
    stage.journal.log("ended", leftovers=[" ".join(process.words) for process in running()])
    shutil.copytree(stage.disk, stage.folder / "remains")


def take_roll(stage: Stage) -> None:
    """Logs the running agents that c2c takes for dead, or has under another alias."""
    before = {name: stage.agents[name].pid for name in stage.joined}
    unlisted = stage.unlisted(stage.plan.peers)
    stage.wait(lambda: True, 0)
    steady = {name for name, pid in before.items() if stage.agents[name].pid == pid}
    stage.journal.log("roll", dead=sorted(steady.intersection(unlisted)))


def count_handles(stage: Stage, moment: str) -> None:
    most: Counter[str] = Counter()
    for process in running():
        if (role := process.role) in LASTING_ROLES:
            most[role] = max(most[role], process.handles())
    stage.journal.log("handles", moment=moment, most=most)


if __name__ == "__main__":
    given = parse_options()
    if given.inside:
        storm(given)
    else:
        sys.exit(launch(given))
