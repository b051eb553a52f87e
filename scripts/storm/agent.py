"""One session of a peer, as a process. It sends its part of the plan, responds to mail, and logs all that it is shown."""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path
from typing import Any

from channels import Failure
from directory import AliasInDoubt, Directory
from harnesses import HARNESSES, Mail
from journal import Event, Journal
from orders import CRASH_AFTER, CRASH_BEFORE, FAIL_DROPPING, FAIL_KEEPING, FAILURES_IN_A_ROW, QUIT
from plan import Letter, Peer

LETTERS_IN_A_TURN = 25
RETRY_SECONDS = 0.3
NEGLECTED_SECONDS = 3
# For how long an agent that is to quit waits for a send to die in.
QUIT_SECONDS = 0.4
LONGEST_LOGGED = 160
# These name their writer, since its alias may be another's by the time of the response.
WANTS_RESPONSE = re.compile(r"(ask|question):(\w+) by (\w+) due (\d+)")
# A scheduled message's id is its schedule's with this added, and its writer knows only the schedule's.
SLOT = re.compile(r"-\d{13}$")
# The clock has jumped past the time for which c2c recognises an ephemeral retry.
FORGOTTEN_EPHEMERAL = re.compile(r"ephemeral message \((.*?)\).*If it is a retry, the first arrived")


class Agent:
    def __init__(self, folder: Path, name: str, session: str) -> None:
        self._peers = {peer["name"]: Peer(**peer) for peer in json.loads((folder / "parts/cast.json").read_text())}
        self._peer = self._peers[name]
        self._gate = folder / "gate"
        self._directory = Directory(folder)
        self._journal = Journal(folder / "logs", name)
        past = [json.loads(line) for line in self._journal.path.read_text().splitlines()]
        self._done = {event["token"] for event in past if event["event"] in ("confirmed", "abandoned")}
        self._tried = {event["token"] for event in past if event["event"] == "trying"}
        letters = json.loads((folder / "parts" / f"{name}.json").read_text())
        self._letters = [Letter(**letter) for letter in reversed(letters) if letter["token"] not in self._done]
        # The mail that it has yet to respond to, by the token of the response.
        self._unanswered: dict[str, Event] = {}
        for event in past:
            if event["event"] == "shown":
                self._note(event)
        self._is_new = not any(event["event"] == "joined" for event in past)
        self._crash: str | None = None
        self._quit_at: float | None = None
        self._is_ending = False
        alias = self._directory.alias_of(self._peer)
        self._harness = HARNESSES[self._peer.kind](session, alias, self._journal, self._show)

    def run(self) -> None:
        signal.signal(CRASH_BEFORE, lambda *_: setattr(self, "_crash", "before"))
        signal.signal(CRASH_AFTER, lambda *_: setattr(self, "_crash", "after"))
        signal.signal(FAIL_KEEPING, lambda *_: self._harness.fail_next(FAILURES_IN_A_ROW, keeps_text=True))
        signal.signal(FAIL_DROPPING, lambda *_: self._harness.fail_next(FAILURES_IN_A_ROW, keeps_text=False))
        signal.signal(QUIT, lambda *_: setattr(self, "_quit_at", time.monotonic() + QUIT_SECONDS))
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_is_ending", True))
        has_joined = False
        while not self._is_ending:
            if self._quit_at and time.monotonic() > self._quit_at:
                self._die("quit", is_mid_send=False)
            try:
                if not has_joined:
                    self._join()
                    has_joined = True
                self._work()
            except Failure as failure:
                self._journal.log("refused", text=str(failure))
                time.sleep(RETRY_SECONDS)
            except AliasInDoubt:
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
        for token, mail in list(self._unanswered.items()):
            self._respond_if_due(token, mail, gate)
        for _ in range(LETTERS_IN_A_TURN):
            if not self._letters or self._letters[-1].round >= gate:
                break
            self._send(self._letters[-1])
            self._letters.pop()

    def _send(self, letter: Letter) -> None:
        body = f"{letter.form}:{letter.token}"
        if letter.form in ("ask", "question"):
            # Every other response waits for the next round, whose fault may change the writer's name or session.
            body += f" by {self._peer.name} due {letter.round + int(letter.token[1:]) % 2}"
        if letter.form == "room":
            self._post(letter, body)
        elif letter.is_by_session:
            self._write(letter, body, {"to_session_id": letter.to})
        else:
            with self._directory.address(self._peers[letter.to], self._peer) as address:
                if letter.form == "schedule":
                    self._schedule(letter, body, address)
                elif letter.form in ("ask", "neglected"):
                    self._ask(letter, body, address)
                else:
                    self._write(letter, body, {"to_alias": address})

    def _post(self, letter: Letter, body: str) -> None:
        receipt = self._call_with_key("send_room", {"room_id": letter.to, "content": body, "key": letter.token})
        room = (self._peer.machine, letter.to)
        members = [peer.name for peer in self._peers.values() if (peer.machine, peer.room) == room]
        members.remove(self._peer.name)
        self._confirm(letter.token, body, receipt, to=members, skipped=receipt["skipped"])

    def _write(self, letter: Letter, body: str, recipient: dict[str, str]) -> None:
        flags = {"ephemeral": True} if letter.form == "ephemeral" else {}
        try:
            receipt = self._call_with_key("send", {**recipient, "content": body, "key": letter.token, **flags})
        except Failure as failure:
            if not (earlier := FORGOTTEN_EPHEMERAL.search(str(failure))):
                raise
            receipt = {"message_id": earlier[1]}
        self._confirm(letter.token, body, receipt, to=[letter.to], address=recipient.get("to_alias"))

    def _ask(self, letter: Letter, body: str, address: str) -> None:
        expiry = {"expires_sec": NEGLECTED_SECONDS} if letter.form == "neglected" else {}
        receipt = self._call_with_key("ask", {"peer_name": address, "query": body, "key": letter.token, **expiry})
        self._confirm(letter.token, body, receipt, to=[letter.to], address=address)

    def _schedule(self, letter: Letter, body: str, address: str) -> None:
        # It has no key, so a try whose outcome is unknown cannot be made again.
        if letter.token in self._tried:
            return self._journal.log("abandoned", token=letter.token, body=body, writer=self._peer.name, to=[letter.to])
        self._tried.add(letter.token)
        self._journal.log("trying", token=letter.token)
        schedule = self._harness.call("schedule_create", {"to_peer": address, "text": body, "fire_at": "2s"})
        self._confirm(letter.token, body, {"message_id": schedule["schedule_id"]}, to=[letter.to], address=address)

    def _respond_if_due(self, token: str, mail: Event, gate: int) -> None:
        wish = WANTS_RESPONSE.match(mail["body"])
        assert wish
        form, _, writer, due = wish.groups()
        if int(due) >= gate:
            return
        if form == "question":
            body = f"reply:{token}"
            reply = {"to_alias": mail["sender"], "content": body, "key": token, "reply_to": mail["id"]}
            receipt = self._call_with_key("send", reply)
        else:
            body = f"answer:{token}"
            try:
                receipt = self._harness.call("ack", {"correlation_id": mail["id"], "message": body})
            except Failure as failure:
                if "is closed (acked)" not in str(failure):
                    raise
                receipt = {}  # An earlier try went through, which is a confirmation too.
        self._confirm(token, body, receipt, to=[writer])
        del self._unanswered[token]

    def _call_with_key(self, name: str, arguments: dict[str, Any]) -> Any:
        receipt = self._harness.call(name, arguments)
        if self._quit_at:
            self._die("quit", is_mid_send=True)  # The next session must send it again, under the same key.
        return receipt

    def _confirm(self, token: str, body: str, receipt: dict[str, Any], **facts: object) -> None:
        message = receipt.get("message_id")
        self._journal.log("confirmed", token=token, body=body, id=message, writer=self._peer.name, **facts)
        self._done.add(token)

    def _show(self, batch: list[Mail]) -> None:
        is_planned = any(mail.body.startswith("direct:") for mail in batch)
        if is_planned and self._crash == "before":
            self._die("crashed", moment=self._crash, holding=len(batch))
        for mail in batch:
            parent = mail.parent and SLOT.sub("", mail.parent)
            shown = {**vars(mail), "body": mail.body[:LONGEST_LOGGED], "parent": parent}
            self._journal.log("shown", **shown)
            self._note(shown)
        if is_planned and self._crash == "after":
            self._die("crashed", moment=self._crash, holding=len(batch))

    def _note(self, mail: Event) -> None:
        if (wish := WANTS_RESPONSE.match(mail["body"])) and (token := f"re-{wish[2]}") not in self._done:
            self._unanswered[token] = mail

    def _die(self, event: str, **facts: object) -> None:
        self._journal.log(event, **facts)
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    # Set only now, so that c2c is under the storm's clock and this process is not.
    for variable, value in json.loads(os.environ["AGENT_ENV"]).items():
        os.environ[variable] = value.replace("$$", str(os.getpid()))
    Agent(Path(sys.argv[1]), sys.argv[2], sys.argv[3]).run()
