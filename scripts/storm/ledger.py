"""What the agents are still waiting for, so that the storm knows when to go on. The verdict is the checker's."""

from check import short_id
from journal import Event

CLOSING_WORDS = ("has expired", "was not delivered")


class Ledger:
    def __init__(self) -> None:
        # How many of the plan's letters have been dealt with.
        self.sent = 0
        # Who has been shown which body.
        self.shown: set[tuple[str, str]] = set()
        # What is yet to be shown, with the id of the message that a notice may close in its place.
        self._owed: dict[tuple[str, str], str] = {}
        self._closed: set[str] = set()

    def record(self, event: Event) -> bool:
        """Says whether the event moved planned mail along."""
        kind, name = event["event"], event["by"]
        if kind == "shown" and event["sender"].startswith("c2c-system"):
            if event["parent"] and any(words in event["body"] for words in CLOSING_WORDS):
                self._closed.add(short_id(event["parent"]))
            return False
        if kind == "shown":
            self.shown.add((name, event["body"]))
        elif kind == "abandoned":
            self.sent += 1
        elif kind == "confirmed":
            self.sent += event["token"].startswith("m")
            self._owed.update(dict.fromkeys(_owed_for(event), short_id(event["id"])))
        return kind in ("shown", "abandoned", "confirmed")

    @property
    def is_settled(self) -> bool:
        self._owed = {
            copy: message
            for copy, message in self._owed.items()
            if copy not in self.shown and message not in self._closed
        }
        return not self._owed


def _owed_for(letter: Event) -> list[tuple[str, str]]:
    form, token, writer = letter["body"].partition(":")[0], letter["token"], letter["writer"]
    skipped = [alias.partition(".")[0] for alias in letter.get("skipped", [])]
    owed = [(to, letter["body"]) for to in letter["to"] if to not in skipped]
    if form in ("ask", "neglected", "question"):
        owed.append((writer, f"{'reply' if form == 'question' else 'answer'}:re-{token}"))
    return owed
