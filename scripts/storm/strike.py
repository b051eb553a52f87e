"""What every fault has to work with."""

import random
from collections.abc import Callable

from journal import Event
from plan import Peer
from stage import Stage

Evidence = dict[str, object] | None

# Only keeps a fault that cannot strike from hanging.
STRIKE_SECONDS = 90


class Strike:
    """`release` lets the round's mail go. Each fault calls it at the moment that makes it hit hardest."""

    def __init__(self, stage: Stage, *, seed: int, outage: float, release: Callable[[], None]) -> None:
        self._stage, self._outage, self._release = stage, outage, release
        self._dice = random.Random(seed)
        self._earlier = len(stage.incidents)

    def _running(self) -> list[Peer]:
        """All agents, once those that an earlier fault killed have joined again."""
        stage = self._stage
        stage.wait(lambda: len(stage.joined) == len(stage.plan.peers), STRIKE_SECONDS)
        return [peer for peer in stage.plan.peers if peer.name in stage.joined]

    def _pick(self, most: int, peers: list[Peer]) -> list[Peer]:
        return self._dice.sample(peers, min(most, len(peers)))

    def _incidents(self, kind: str, words: str = "") -> list[Event]:
        recent = self._stage.incidents[self._earlier :]
        return [event for event in recent if event["event"] == kind and words in event.get("text", "")]

    def _pause(self, seconds: float) -> None:
        self._stage.wait(lambda: False, seconds)
