"""One conversation on the bus."""

import logging
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .hermes import Host, is_notification, is_tool_interrupted
from .link import Link
from .program import C2cError, rooms_to_join

# Hermes moves a hook's text to a file above 10,000 characters, and the introduction needs room too.
_BATCH_CHARACTERS = 9000
# A little more of a prompt or an answer than c2c keeps where it captures turns.
_WORDS_CHARACTERS = 21_000
_LONGEST_RESTART_PAUSE = 30
_LOST_POINTER_SECONDS = 60
_FAILED_TURN_SECONDS = 180
_log = logging.getLogger(__name__)


@dataclass
class Turn:
    id: str
    conversation: str
    #: Ids of the mail that Hermes was given, each with the form in which its text shows it.
    handed: dict[str, str] = field(default_factory=dict)
    #: Ids of the part of that mail which the request under way holds.
    sent: set[str] = field(default_factory=set)
    #: Ids of the tool calls that wait for the person.
    unapproved: set[str] = field(default_factory=set)
    #: When the latest request failed, and the provider's error as the parameters of `fail`.
    failed_at: float | None = None
    failure: dict[str, object] = field(default_factory=dict)
    is_interrupted: bool = False
    answer: str = ""


class Session:
    """Takes mail through a conversation's turns. Its methods raise C2cError, which leaves the mail unread."""

    def __init__(self, host: Host, conversation: str, *, parent: str | None, nudge: Callable[[], None]) -> None:
        self.host = host
        self.conversation = conversation
        self.turn: Turn | None = None
        self.identity: dict[str, Any] = {}
        self._parent = parent
        self._nudge = nudge
        self._lock = threading.RLock()
        self._link: Link | None = None
        self._is_closed = False
        self._started_as: str | None = None
        self._obstacle: str | None = None
        self._is_asking = False
        self._restart_at = 0.0
        self._restart_pause = 0.5
        self._pointer: str | None = None
        self._is_wake_wanted = False
        self._next_wake_at = 0.0
        self._summary = ""

    def tend(self, conversation: str | None = None) -> None:
        """Keeps c2c running, closes a turn that no hook has closed, and wakes."""
        if not self._lock.acquire(blocking=False):
            return
        try:
            if self.turn and self.host.is_interrupted():
                self.turn.is_interrupted = True
            if self.turn and self._has_ended(self.turn):
                self.end_turn()
            if conversation and not self.turn:
                self.conversation = conversation
            if self._is_closed or self.host.is_headless or not self._is_worth_trying():
                return
            link = self._connect()
            self._wake()
            self._report_obstacle(link)
            self._report_approval(link)
        finally:
            self._lock.release()

    def begin_turn(self, turn: Turn, prompt: str, *, summary: str) -> str:
        """The mail for the start of a turn."""
        with self._lock:
            self.end_turn()
            self.turn, self.conversation, self._next_wake_at = turn, turn.conversation, 0
            # A subagent joins only if it calls a c2c tool.
            if self._parent or not self._is_worth_trying():
                return ""
            link = self._connect()
            if summary and summary != self._summary:
                link.request("compacted")
            self._summary = summary
            is_wake = self._pointer is not None and self._pointer in prompt
            batch = link.request("turn", origin="wake") if is_wake else None
            if not batch or not batch["ids"]:
                is_persons = not (is_wake or self.host.is_headless or is_notification(prompt))
                origin = "person" if is_persons else "other"
                batch = link.request("turn", origin=origin, prompt=prompt[:_WORDS_CHARACTERS])
            return self._hand_over(turn, batch)

    def take(self) -> str:
        """The mail that may join the running turn."""
        with self._lock:
            is_ready = self._link and self._link.is_open and not self.host.is_interrupted()
            return self._hand_over(self.turn, self._connect().request("take")) if self.turn and is_ready else ""

    def note_request(self, conversation: str, messages: object) -> None:
        """Looks for the mail in a request: Hermes or another plugin may have dropped it on the way."""
        with self._lock:
            if turn := self.turn:
                text = repr(messages) if turn.handed else ""
                turn.sent = {message_id for message_id, shown in turn.handed.items() if shown in text}
                turn.conversation, turn.failed_at = conversation, None

    def note_answer(self) -> None:
        """The model has answered, so it has seen what the request held."""
        with self._lock:
            if (turn := self.turn) and turn.sent:
                self._connect().request("settle", ids=sorted(turn.sent))
                turn.handed = {key: shown for key, shown in turn.handed.items() if key not in turn.sent}
                turn.sent = set()

    def note_failure(self, message: str, code: str) -> None:
        """A request has failed. Hermes may try again, or another provider."""
        with self._lock:
            if turn := self.turn:
                turn.failed_at, turn.failure = time.monotonic(), {"message": message[:_WORDS_CHARACTERS], "code": code}
                if self._link and self._link.is_open:
                    self._link.request("fail", will_retry=True, **turn.failure)

    def end_turn(self) -> None:
        with self._lock:
            ended, self.turn, self._is_wake_wanted = self.turn, None, False
            self._is_asking = self._is_asking and not ended
            if not (ended and self._link and self._link.is_open):
                return
            if ended.is_interrupted:
                self._link.request("abort")
            elif ended.failed_at is not None:
                self._link.request("fail", **ended.failure)
            else:
                self._link.request("idle", answer=ended.answer[:_WORDS_CHARACTERS])

    def use_tool(self, name: str, arguments: object) -> dict[str, Any]:
        with self._lock:
            link = self._connect()
        return link.run_tool(name, arguments, lambda: self.host.is_interrupted() or is_tool_interrupted())

    def join(self) -> str:
        """Its session id on the bus."""
        with self._lock:
            self._connect()
            return str(self.identity["session_id"])

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._link:
                self._link.close()

    def _has_ended(self, turn: Turn) -> bool:
        # Hermes calls no hook at the end of a turn that failed.
        is_running = self.host.is_running()
        if is_running is not None:
            return not is_running
        return turn.failed_at is not None and time.monotonic() > turn.failed_at + _FAILED_TURN_SECONDS

    def _is_worth_trying(self) -> bool:
        is_joined = self._link is not None and self._link.is_open and self._started_as is not None
        return is_joined or time.monotonic() >= self._restart_at

    def _connect(self) -> Link:
        link = self._link
        if link and link.is_open and self._started_as == self.conversation:
            return link
        self._started_as = None
        self._restart_at = time.monotonic() + self._restart_pause
        self._restart_pause = min(self._restart_pause * 2, _LONGEST_RESTART_PAUSE)
        if not link or not link.is_open:
            link = self._link = Link(self._on_event)
            # The next c2c must find this peer, whatever the conversation is called by now.
            if self.identity and self.identity["conversation"] != self.conversation:
                self._start(link, self.identity["conversation"])
        is_first = not self.identity
        self._start(link, self.conversation)
        self._started_as, self._obstacle, self._restart_pause = self.conversation, None, 0.5
        self._is_asking = False
        if is_first and not self.host.is_headless:
            self._join_rooms(link)
        self._report_obstacle(link)
        return link

    def _start(self, link: Link, conversation: str) -> None:
        family = {"parent_session_id": self._parent} if self._parent else {}
        identity = link.request(
            "start", session_id=conversation, passing=self.host.is_headless, max_chars=_BATCH_CHARACTERS, **family
        )
        self.identity = identity | {"conversation": conversation}

    def _join_rooms(self, link: Link) -> None:
        for room in rooms_to_join():
            try:
                link.request("join", room=room)
            except C2cError as error:
                _log.warning("Cannot join the room %r: %s", room, error)

    def _report_obstacle(self, link: Link) -> None:
        obstacle = self.host.obstacle()
        if obstacle != self._obstacle:
            self._obstacle = obstacle
            link.request("obstacle", **({"reason": obstacle} if obstacle else {}))

    def _report_approval(self, link: Link) -> None:
        is_asking = self.host.is_asking() or bool(self.turn and self.turn.unapproved)
        if is_asking != self._is_asking:
            self._is_asking = is_asking
            link.request("approval", waiting=is_asking)

    def _wake(self) -> None:
        is_wanted, self._is_wake_wanted = self._is_wake_wanted, False
        if not is_wanted or not self._pointer or self.turn or time.monotonic() < self._next_wake_at:
            return
        # Only the pointer is injected: Hermes treats the text as typed, so a peer's "@file:" would make it read a file.
        if self.host.inject(self._pointer):
            self._next_wake_at = time.monotonic() + _LOST_POINTER_SECONDS

    def _hand_over(self, turn: Turn, batch: dict[str, Any]) -> str:
        if batch["ids"]:
            # An envelope shows only the start of an id.
            starts = re.findall(r'^<c2c .* id="([^"]+)"', batch["text"], re.MULTILINE)
            turn.handed |= {whole: next(filter(whole.startswith, starts), whole) for whole in batch["ids"]}
            self.host.show("\n".join(f"c2c · {line}" for line in batch["glance"].splitlines()))
        return str(batch["text"])

    def _on_event(self, event: dict[str, Any]) -> None:
        if event["event"] == "wake":
            self._pointer, self._is_wake_wanted = event["pointer"], True
            self._nudge()
        elif event["event"] == "renamed":
            self.identity = self.identity | event
