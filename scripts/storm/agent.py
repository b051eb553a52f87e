"""One peer, as a process of its own. It sends its part of the plan, answers asks, and logs all that it is shown."""

import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

from channels import Failure
from harnesses import HARNESSES, Mail
from journal import Journal
from plan import Letter, Peer

LETTERS_IN_A_TURN = 25
RETRY_SECONDS = 0.3
CRASHES = {signal.SIGUSR1: "before", signal.SIGUSR2: "after"}


class Agent:
    def __init__(self, folder: Path, name: str) -> None:
        part = json.loads((folder / "parts" / f"{name}.json").read_text())
        self._peer = Peer(**part["peer"])
        self._gate = folder / "gate"
        self._journal = Journal(folder / "logs", name)
        past = [json.loads(line) for line in self._journal.path.read_text().splitlines()]
        done = {event["token"] for event in past if event["event"] in ("confirmed", "abandoned")}
        tried = {event["token"] for event in past if event["event"] == "trying"}
        self._letters = [Letter(**letter) for letter in reversed(part["letters"]) if letter["token"] not in done]
        self._tried = tried
        self._answered = done
        self._answers: dict[str, Mail] = {}
        for event in past:
            if event["event"] == "shown":
                self._note_ask(Mail(event["id"], event["sender"], event["body"], event["repeat"]))
        self._is_new = not any(event["event"] == "joined" for event in past)
        self._crash: str | None = None
        self._is_ending = False
        self._harness = HARNESSES[self._peer.kind](name, self._journal, self._show)

    def run(self) -> None:
        for number in CRASHES:
            signal.signal(number, lambda given, _: setattr(self, "_crash", CRASHES[signal.Signals(given)]))
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_is_ending", True))
        has_joined = False
        while not self._is_ending:
            try:
                if not has_joined:
                    self._join()
                    has_joined = True
                self._work()
            except Failure as failure:
                self._journal.log("refused", text=str(failure))
                time.sleep(RETRY_SECONDS)
        self._harness.leave()

    def _join(self) -> None:
        self._harness.join()
        if self._is_new:
            self._harness.call("join_room", {"room_id": self._peer.room})
        self._journal.log("joined", pid=os.getpid())

    def _work(self) -> None:
        gate = int(self._gate.read_text())
        self._harness.attend(is_prompted=bool(self._letters) and self._letters[-1].round < gate)
        for token in list(self._answers):
            self._answer(token)
        for _ in range(LETTERS_IN_A_TURN):
            if not self._letters or self._letters[-1].round >= gate:
                break
            self._send(self._letters[-1])
            self._letters.pop()

    def _send(self, letter: Letter) -> None:
        form, to, token = letter.form, letter.to, letter.token
        body = f"{form}:{token}"
        if form == "schedule":
            # It has no key, so a try whose outcome is unknown cannot be made again.
            if token in self._tried:
                return self._journal.log("abandoned", token=token, body=body)
            self._tried.add(token)
            self._journal.log("trying", token=token)
        calls: dict[str, tuple[str, dict[str, Any]]] = {
            "direct": ("send", {"to_alias": to, "content": body, "key": token}),
            "ephemeral": ("send", {"to_alias": to, "content": body, "key": token, "ephemeral": True}),
            "room": ("send_room", {"room_id": to, "content": body, "key": token}),
            "ask": ("ask", {"peer_name": to, "query": body, "key": token}),
            "schedule": ("schedule_create", {"to_peer": to, "text": body, "fire_at": "2s"}),
        }
        try:
            receipt = self._harness.call(*calls[form])
        except Failure as failure:
            if "If it is a retry, the first arrived" not in str(failure):
                raise
            receipt = {}  # The clock has jumped past the time for which c2c recognises an ephemeral retry.
        self._journal.log("confirmed", token=token, body=body, to=receipt.get("delivered_to", [to]))

    def _answer(self, token: str) -> None:
        ask, body = self._answers[token], f"answer:{token}"
        try:
            self._harness.call("ack", {"correlation_id": ask.id, "message": body})
        except Failure as failure:
            if "is closed (acked)" not in str(failure):
                raise  # Otherwise an earlier try went through, which is a confirmation too.
        self._journal.log("confirmed", token=token, body=body, to=[ask.sender])
        self._answered.add(token)
        del self._answers[token]

    def _show(self, batch: list[Mail]) -> None:
        is_planned = any(mail.body.startswith("direct:") for mail in batch)
        if is_planned and self._crash == "before":
            self._die(batch)
        for mail in batch:
            self._journal.log("shown", id=mail.id, sender=mail.sender, body=mail.body[:80], repeat=mail.is_repeat)
            self._note_ask(mail)
        if is_planned and self._crash == "after":
            self._die(batch)

    def _note_ask(self, mail: Mail) -> None:
        token = f"re-{mail.body.removeprefix('ask:')}"
        if mail.body.startswith("ask:") and token not in self._answered:
            self._answers[token] = mail

    def _die(self, batch: list[Mail]) -> None:
        self._journal.log("crashed", moment=self._crash, holding=len(batch))
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    # Set only now, so that c2c is under the storm's clock and this process is not.
    for variable, value in json.loads(os.environ["AGENT_ENV"]).items():
        os.environ[variable] = value.replace("$$", str(os.getpid()))
    Agent(Path(sys.argv[1]), sys.argv[2]).run()
