"""What a storm will do, as a pure function of its seed and size."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

HOME, FAR = MACHINES = ("laptop", "server")
KINDS = ("attach", "mcp", "attach", "hook", "attach", "plain", "attach", "mcp", "attach", "attach")
# A command is a process for each message, so these peers carry less of the traffic.
SENDING_WEIGHT = {"attach": 1.0, "mcp": 1.0, "hook": 0.03, "plain": 0.03}
RECEIVING_WEIGHT = {"attach": 1.0, "mcp": 1.0, "hook": 0.15, "plain": 0.15}
RELAYED_WEIGHT = 0.1
# A question gets a reply by id, an ask gets an answer, and a neglected ask is left to expire.
FORMS = {"direct": 81, "room": 5, "ephemeral": 5, "question": 3, "ask": 3, "neglected": 1, "schedule": 2}
FORMS_BY_SESSION = ("direct", "ephemeral", "question")
SHARE_BY_SESSION = 0.1
PROJECTS_WITH_NAMESAKES = 2
LEAD, SECOND = "lead", "second"


@dataclass(frozen=True)
class Peer:
    # What the logs call it throughout, and the id of its first session.
    name: str
    kind: str
    machine: str
    project: int
    room: str
    # It begins no turn by itself, so its mail arrives only if c2c wakes it.
    is_quiet: bool
    first_alias: str

    @property
    def is_namesake(self) -> bool:
        """Agents of other brokers have its alias too, so that alias means it only within its project."""
        return self.first_alias != self.name

    @property
    def broker(self) -> tuple[str, int]:
        return self.machine, self.project


@dataclass(frozen=True)
class Letter:
    round: int
    form: str
    # The name of the peer that it is meant for, or of a room.
    to: str
    token: str
    is_by_session: bool = False


@dataclass(frozen=True)
class Plan:
    peers: list[Peer]
    letters: dict[str, list[Letter]]
    # One for each round, with the seed of its own choices.
    faults: list[tuple[str, int]]


def make_plan(seed: int, *, peers: int, messages: int, faults: Sequence[str], passes: int) -> Plan:
    dice = random.Random(seed)
    cast = _with_namesakes([_peer(index, peers) for index in range(peers)])
    order = [fault for _ in range(passes) for fault in dice.sample(faults, len(faults))]
    senders = dice.choices(cast, [0 if peer.is_quiet else SENDING_WEIGHT[peer.kind] for peer in cast], k=messages)
    weights = {(sender, form): [_weight(sender, form, peer) for peer in cast] for sender in cast for form in FORMS}
    letters: dict[str, list[Letter]] = {peer.name: [] for peer in cast}
    for number, sender in enumerate(senders):
        (form,) = dice.choices(list(FORMS), list(FORMS.values()))
        (recipient,) = dice.choices(cast, weights[sender, form])
        is_by_session = _has_session_address(sender, form, recipient) and (
            dice.random() < SHARE_BY_SESSION or not _has_name(sender, recipient)
        )
        to = sender.room if form == "room" else recipient.name
        letters[sender.name].append(Letter(number * len(order) // messages, form, to, f"m{number}", is_by_session))
    return Plan(cast, letters, [(fault, dice.getrandbits(32)) for fault in order])


def _peer(index: int, count: int) -> Peer:
    name, kind = f"peer{index}", KINDS[index % len(KINDS)]
    machine = FAR if index % 10 in (2, 7, 9) or index % 20 == 13 else HOME
    project = index * max(2, count // 10) // count
    is_quiet = index % 10 == 4 or index % 20 in (3, 19)
    room = f"room{project}-{index // 5}" if machine == HOME else f"room{project}"
    return Peer(name, kind, machine, project, room, is_quiet, name)


def _with_namesakes(cast: list[Peer]) -> list[Peer]:
    """Calls the first agent of some brokers `lead`, and the last `second` if that leaves one with a name of its own."""
    aliases: dict[Peer, str] = {}
    for broker in {peer.broker for peer in cast if peer.project < PROJECTS_WITH_NAMESAKES}:
        members = [peer for peer in cast if peer.broker == broker]
        aliases[members[0]] = LEAD
        if len(members) > 2:
            aliases[members[-1]] = SECOND
    return [replace(peer, first_alias=aliases.get(peer, peer.name)) for peer in cast]


def _weight(sender: Peer, form: str, recipient: Peer) -> float:
    if recipient is sender or not (_has_name(sender, recipient) or _has_session_address(sender, form, recipient)):
        return 0
    return RECEIVING_WEIGHT[recipient.kind] * (1 if recipient.machine == sender.machine else RELAYED_WEIGHT)


def _has_name(sender: Peer, recipient: Peer) -> bool:
    return not recipient.is_namesake or recipient.project == sender.project


def _has_session_address(sender: Peer, form: str, recipient: Peer) -> bool:
    return form in FORMS_BY_SESSION and recipient.machine == sender.machine
