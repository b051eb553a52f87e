"""Judges a storm by its folder: `check.py FOLDER`. It imports nothing of c2c or of the storm, and opens no database."""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Event = dict[str, Any]
Log = defaultdict[str, list[Event]]
Violations = Iterator[tuple[str, str]]

# What a process may have open for a moment, beyond the most that a fresh one of its kind had.
SPARE_HANDLES = 8
EXPECTED_REFUSAL = re.compile(r"^killed$|disk is full|No space left|database is locked|no payload came")
UNKNOWN_ALIAS = re.compile(r"alias '(.*?)' is not registered")
PLANNED_BODY = re.compile(r"(direct|room|ephemeral|question|reply|ask|neglected|answer|schedule):")
SYSTEM = "c2c-system"
EXPIRED, RETURNED, ENDED = "has expired", "was not delivered", "has ended without"
CHIEF_VIOLATIONS = {"lost": "Lost", "misdelivered": "Misdelivered", "ask untold": "Asks that ended untold"}
MOST_PRINTED = 5


def read_log(folder: Path) -> Log:
    """Events by kind. Those of one writer stay in their order."""
    log: Log = defaultdict(list)
    for path in sorted(folder.glob("logs/*.jsonl")):
        for event in map(json.loads, path.read_text().splitlines()):
            log[event["event"]].append(event)
    return log


def is_notice(shown: Event) -> bool:
    return bool(shown["sender"].partition("@")[0] == SYSTEM)


def short_id(message_id: str | None) -> str:
    """A random id as an envelope shows it. Two messages may share that, so it goes with a reader or a body."""
    return message_id[:8] if message_id and len(message_id) == 36 else message_id or ""


def notices(log: Log, words: str) -> set[tuple[str, str]]:
    """Who was shown a notice with these words, and the id of the message that it was about."""
    found = [event for event in log["shown"] if is_notice(event) and words in event["body"]]
    return {(event["by"], short_id(event["parent"])) for event in found if event["parent"]}


def lapsed_aliases(log: Log) -> set[str]:
    """The aliases that have meant nobody at some time, after a rename or a sweep."""
    latest = {event["agent"]: event["alias"] for event in log["called"]}
    given_up = {event["alias"] for event in log["called"]} - set(latest.values())
    return given_up | {event["alias"] for event in log["sweeping"]}


def check_delivery(log: Log) -> Violations:
    """A copy may stay unshown only for a cause that the storm gave, and of which its writer was told."""
    shown = {(event["by"], event["body"]) for event in log["shown"]}
    expired, returned, lapsed = notices(log, EXPIRED), notices(log, RETURNED), lapsed_aliases(log)
    swept = {event["alias"]: event["agent"] for event in log["sweeping"]}
    for letter in log["confirmed"]:
        body, writer = letter["body"], letter["writer"]
        alias, _, machine = (letter.get("address") or "").partition("@")
        if machine and alias in lapsed and (writer, short_id(letter["id"])) in returned:
            continue
        if body.startswith("neglected:") and (writer, short_id(letter["id"])) in expired:
            continue
        skipped = [swept.get(alias) for alias in letter.get("skipped", [])]
        for to in letter["to"]:
            if (to, body) not in shown and to not in skipped:
                yield "lost", f"{body} never reached {to}"


def check_recipients(log: Log) -> Violations:
    letters = {event["body"]: event for event in log["abandoned"] + log["confirmed"]}
    written = {(event["writer"], short_id(event["id"])) for event in log["confirmed"] if event["id"]}
    writers = {message: writer for writer, message in written}
    aliases = {(event["agent"], event["alias"]) for event in log["called"]}
    for event in log["shown"]:
        reader, body, letter = event["by"], event["body"], letters.get(event["body"])
        parent = short_id(event["parent"])
        if is_notice(event) and parent in writers and (reader, parent) not in written:
            yield "misdelivered", f"{reader} was shown a notice for {writers[parent]}: {body}"
        elif not PLANNED_BODY.match(body):
            continue
        elif not letter:
            yield "stray", f"{reader} was shown {body}, which nobody sent"
        elif reader not in letter["to"]:
            yield "misdelivered", f"{reader} was shown {body}, which was for {' '.join(letter['to'])}"
        elif (letter["writer"], event["sender"].partition("@")[0]) not in aliases:
            yield "wrong sender", f"{body} of {letter['writer']} came from {event['sender']}"


def check_asks(log: Log) -> Violations:
    """An asker must be shown the answer, or a notice that none will come. One that the ask stays open is not enough."""
    shown = {(event["by"], event["body"]) for event in log["shown"]}
    closed = notices(log, EXPIRED) | notices(log, RETURNED)
    for letter in log["confirmed"]:
        asker, token = letter["writer"], letter["token"]
        is_told = (asker, f"answer:re-{token}") in shown or (asker, short_id(letter["id"])) in closed
        if letter["body"].startswith(("ask:", "neglected:")) and not is_told:
            yield "ask untold", f"{asker} never heard how {letter['body']} ended"


def check_repeats(log: Log) -> Violations:
    seen: set[tuple[str, str, str]] = set()
    ids: dict[str, str] = {}
    for event in log["shown"]:
        message, body = short_id(event["id"]), event["body"]
        copy = (event["by"], message, body)
        if copy in seen and not event["repeat"]:
            yield "unmarked repeat", f"{event['by']} was shown {body} again"
        seen.add(copy)
        if PLANNED_BODY.match(body) and ids.setdefault(body, message) != message:
            yield "doubled", f"{body} is two messages"


def check_order(log: Log) -> Violations:
    # A schedule waits for its time, and a response's retry may follow later letters.
    places = {
        event["body"]: (place, event["by"], event["writer"])
        for place, event in enumerate(log["confirmed"])
        if not event["body"].startswith(("schedule:", "answer:", "reply:"))
    }
    seen: set[tuple[str, str]] = set()
    latest: dict[tuple[str, ...], str] = {}
    for event in log["shown"]:
        body = event["body"]
        if body not in places or (event["by"], body) in seen:
            continue
        seen.add((event["by"], body))
        # Places compare only within one log. The driver writes from both machines, and in agents' names too.
        pair = (*places[body][1:], event["sender"].partition("@")[2], event["by"])
        if pair in latest and places[latest[pair]] > places[body]:
            yield "out of order", f"{event['by']} was shown {latest[pair]} before {body}"
        latest[pair] = body


def check_remains(log: Log, folder: Path) -> Violations:
    # A body that has come back is kept until its writer reads it, which no agent here does.
    returned = notices(log, RETURNED)
    kept = {
        event["body"].encode() for event in log["confirmed"] if (event["writer"], short_id(event["id"])) in returned
    }
    for path in filter(Path.is_file, sorted(folder.glob("remains/**/*"))):
        for body in sorted(set(re.findall(rb"ephemeral:m\d+", path.read_bytes())) - kept):
            yield "ephemeral remains", f"{body.decode()} is in {path.relative_to(folder)}"


def check_processes(log: Log) -> Violations:
    for event in log["ended"]:
        for command in event["leftovers"]:
            yield "process leak", command
    handles = {event["moment"]: event["most"] for event in log["handles"]}
    for role, count in handles.get("after", {}).items():
        if count > handles["before"].get(role, max(handles["before"].values())) + SPARE_HANDLES:
            yield "handle leak", f"{role} has {count} open, after {handles['before']}"
    for event in log["exited"] + log["gateway exited"]:
        if event["had_answered"] and event["code"] not in (0, -9, 137):
            yield "died", f"the c2c of {event['by']} exited {event['code']}: {event['text']}"
    lapsed = lapsed_aliases(log)
    for event in log["refused"]:
        unknown = UNKNOWN_ALIAS.search(event["text"])
        if not (unknown[1] in lapsed if unknown else EXPECTED_REFUSAL.search(event["text"])):
            yield "unexplained error", f"{event['by']}: {event['text']}"


def check_sessions(log: Log) -> Violations:
    for event in log["roll"]:
        for name in event["dead"]:
            yield "taken for dead", name
    for event in log["roster"]:
        for name in event["stale"]:
            yield "stale roster", f"the other machine never heard of the new session or alias of {name}"
    aliases = {(event["agent"], event["alias"]) for event in log["called"]}
    for event in log["named"]:
        if (event["by"], event["alias"]) not in aliases:
            yield "renamed", f"{event['by']} came back as {event['alias']}"
    if not all(event["is_beating"] for event in log["heartbeat"]):
        yield "schedule stalled", "an interval stopped firing once the clock had gone back"


def check_storm(log: Log, folder: Path) -> Violations:
    """A storm that did less than it planned proves nothing."""
    if not (log["planned"] and log["ended"] and (folder / "remains").is_dir()):
        yield "incomplete", "the storm did not run to its end"
        return
    plan = log["planned"][0]
    struck = Counter(event["name"] for event in log["fault"] if event["evidence"])
    planned: Counter[str] = Counter(plan["faults"])
    for name in planned - struck:
        yield "fault missed", name
    dealt_with = {event["token"] for event in log["confirmed"] + log["abandoned"] if event["token"].startswith("m")}
    if len(dealt_with) < plan["messages"]:
        yield "incomplete", f"only {len(dealt_with)} of {plan['messages']} messages were sent"


def count(log: Log, found: dict[str, list[str]]) -> dict[str, int]:
    """The figures that a storm prints. docs/internals/storm.md quotes the main ones."""
    letters = log["confirmed"]
    copies = Counter((event["by"], short_id(event["id"]), event["body"]) for event in log["shown"])
    relayed = {short_id(event["id"]) for event in log["shown"] if "@" in event["sender"] and not is_notice(event)}
    times = [event["at"] for event in log["planned"] + log["ended"]]
    chief = {f"**{title}**": len(found.get(kind, [])) for kind, title in CHIEF_VIOLATIONS.items()}

    def struck(figure: str, *names: str) -> int:
        faults = [event["evidence"] for event in log["fault"] if event["name"] in names and event["evidence"]]
        return sum(evidence.get(figure, 0) for evidence in faults)

    return {
        "Messages confirmed, responses included": len(letters),
        "Copies owed to recipients": sum(len(event["to"]) for event in letters),
        "Messages that crossed the relay": len(relayed),
        "Replies by id": sum(event["body"].startswith("reply:") for event in letters),
        "Asks": sum(event["body"].startswith(("ask:", "neglected:")) for event in letters),
        **chief,
        "Other violations": sum(map(len, found.values())) - sum(chief.values()),
        "Shown again": copies.total() - len(copies),
        "Notices that an ask had expired": len(notices(log, EXPIRED)),
        "Notices that mail had come back": len(notices(log, RETURNED)),
        "Notices that an agent had ended": len(notices(log, ENDED)),
        "Room posts that skipped a swept member": sum(bool(event.get("skipped")) for event in letters),
        "Schedules whose one try was not confirmed": len(log["abandoned"]),
        "Faults that struck": sum(bool(event["evidence"]) for event in log["fault"]),
        "Processes killed by `kill`": struck("killed", "kill"),
        "Gateways and connectors among those": struck("relaying", "kill"),
        "Writers killed": struck("killed", "kill_writer"),
        "Agents crashed": struck("crashed", "crash_agent"),
        "Turns failed": struck("failed", "fail_turns"),
        "Items held up by a lost relay": struck("waiting", "lose_relay"),
        "Processes frozen": struck("frozen", "freeze"),
        "Calls refused behind a frozen writer": struck("refusals", "freeze_writer"),
        "Calls refused on a full disk": struck("refusals", "fill_disk"),
        "Jumps of the clock": struck("jumps", "clock_forward", "clock_back"),
        "Doorbells and flags deleted": struck("deleted", "delete_doorbells"),
        "Swaps of the program": struck("swaps", "swap_binary"),
        "Agents renamed": struck("renamed", "rename"),
        "Namesakes that exchanged aliases": struck("renamed", "swap_names"),
        "Agents restarted": struck("restarted", "restart"),
        "Agents taken over": struck("taken", "take_over"),
        "Agents swept": struck("swept", "sweep"),
        "Seconds": round(max(times, default=0) - min(times, default=0)),
    }


def print_table(heading: str, rows: dict[str, int]) -> None:
    left, right = max(map(len, rows)), max(len(heading), *(len(f"{figure:,}") for figure in rows.values()))
    print(f"| {'':{left}} | {heading:>{right}} |\n| {'-' * left} | {'-' * (right - 1)}: |")
    for title, figure in rows.items():
        cell = f"**{figure:,}**" if title.startswith("**") else f"{figure:,}"
        print(f"| {title:{left}} | {cell:>{right}} |")


def main(folder: Path) -> int:
    log = read_log(folder)
    found: defaultdict[str, list[str]] = defaultdict(list)
    of_mail = (check_delivery, check_recipients, check_asks, check_repeats, check_order)
    checks = [check(log) for check in (*of_mail, check_processes, check_sessions)]
    for check in (*checks, check_remains(log, folder), check_storm(log, folder)):
        for kind, detail in check:
            found[kind].append(detail)
    print_table(" ".join(f"Seed {event['seed']}" for event in log["planned"]), count(log, found))
    for kind, details in found.items():
        print(f"VIOLATION {kind}: {len(details)}", *(f"  {detail}" for detail in details[:MOST_PRINTED]), sep="\n")
    print(f"{sum(map(len, found.values()))} violations")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
