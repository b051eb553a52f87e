"""The four kinds of agent. Each does what the manual asks of its kind, and no more to help c2c along."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from channels import KILLED, Child, Failure, run_command
from journal import Journal

TICK_SECONDS = 0.1
ENVELOPE = re.compile(r"<c2c ([^>]*)>\n(.*?)\n</c2c>", re.DOTALL)
RECALL = re.compile(r"^c2c: a request failed, .* shows it: (.*)$", re.MULTILINE)
COMMANDS: dict[str, tuple[str, list[str]]] = {
    "send": ("send", ["to_alias", "content"]),
    "send_room": ("rooms send", ["room_id", "content"]),
    "ask": ("ask", ["peer_name", "query"]),
    "ack": ("ack", ["correlation_id", "message"]),
    "schedule_create": ("schedule create", ["to_peer", "fire_at", "text"]),
    "join_room": ("rooms join", ["room_id"]),
    "poll_inbox": ("poll-inbox", []),
}
OPTIONS = {"key": "--key", "reply_to": "--reply-to", "to_session_id": "--session", "expires_sec": "--expires"}
PROVIDER_ERROR = "API Error: 529 Overloaded"


@dataclass(frozen=True)
class Mail:
    id: str
    sender: str
    body: str
    repeat: bool
    # The id of the message that it answers, or that a notice is about.
    parent: str | None


class Harness:
    """One that calls c2c by commands. `show` puts mail before the model."""

    def __init__(self, session: str, alias: str, journal: Journal, show: Callable[[list[Mail]], None]) -> None:
        self.session, self.alias, self.journal, self.show = session, alias, journal, show
        self.keeps_text = False
        self._failures_due = 0
        self._kept: list[Mail] = []

    def join(self) -> None:
        raise NotImplementedError

    def attend(self, is_prompted: bool) -> None:
        """Takes the mail that c2c offers. Without a person's prompt, it first waits a moment for some."""
        raise NotImplementedError

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        command, positional = COMMANDS[name]
        words = [*command.split(), *(arguments[key] for key in positional if key in arguments)]
        words += [f"{OPTIONS[key]}={value}" for key, value in arguments.items() if key in OPTIONS]
        return run_command(words + ["--ephemeral"] * ("ephemeral" in arguments))

    def fail_next(self, requests: int, *, keeps_text: bool) -> None:
        self._failures_due, self.keeps_text = requests, keeps_text

    def request_model(self, text: str) -> bool:
        """Says whether the request went through. One that does also shows the text that was kept from failed ones."""
        batch, recall = _mail_in(text), RECALL.search(text)
        if recall:
            self.journal.log("recalled", ids=recall[1].split())
        if self._failures_due and (batch or recall):
            self._failures_due -= 1
            self._kept += batch if self.keeps_text else []
            self.journal.log("failed", holding=len(batch))
            return False
        batch, self._kept = self._kept + batch, []
        self.show(batch)
        return True

    def leave(self) -> None:
        pass


class Plain(Harness):
    """Polls when its doorbell changes, with a slow timer behind that."""

    _stamp: object = None
    _polled_at = 0.0

    def join(self) -> None:
        run_command(["register", "--alias", self.alias])

    def attend(self, is_prompted: bool) -> None:
        time.sleep(0 if is_prompted else TICK_SECONDS)
        age, stamp = time.monotonic() - self._polled_at, _stamp_of(Path(os.environ["DOORBELL"]))
        if age < 0.5 or (stamp == self._stamp and age < 5):
            return
        self._polled_at = time.monotonic()
        rows = self.call("poll_inbox", {})
        self._stamp = stamp
        self.show([_mail_of(row) for row in rows])


class Mcp(Plain):
    _server: Child | None = None

    def join(self) -> None:
        self.call("register", {"alias": self.alias})

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        if not self._server or self._server.is_gone:
            self._server = Child(["mcp"], self.journal)
            client = {"name": "storm", "version": "1"}
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
            self._server.request("initialize", hello)
            self._server.tell({"method": "notifications/initialized"})
        result = self._server.request("tools/call", {"name": name, "arguments": arguments})
        if result.get("isError"):
            raise Failure(result["content"][0]["text"])
        return json.loads(result["content"][0]["text"])

    def leave(self) -> None:
        if self._server:
            self._server.close()


class Attached(Harness):
    _child: Child | None = None

    def join(self) -> None:
        self._started()

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        return self._started().request("call", {"name": name, "arguments": arguments})

    def attend(self, is_prompted: bool) -> None:
        child = self._started()
        child.read(0 if is_prompted or child.events else TICK_SECONDS)
        is_woken = any(event["event"] == "wake" for event in child.events)
        child.events.clear()
        if not (is_woken or is_prompted):
            return
        parcel = child.request("turn", {"origin": "person" if is_prompted else "wake"})
        ending: tuple[str, dict[str, Any]] = ("idle", {})
        try:
            while parcel["ids"]:
                if not self.request_model(parcel["text"]):
                    ending = ("fail", {"message": PROVIDER_ERROR, "code": "529", "keeps_text": self.keeps_text})
                    break
                child.request("settle", {"ids": parcel["ids"]})
                parcel = child.request("take", {})
        finally:
            child.request(*ending)

    def leave(self) -> None:
        if self._child:
            self._child.close()

    def _started(self) -> Child:
        if not self._child or self._child.is_gone:
            self._child = Child(["attach", "storm"], self.journal)
            identity = self._child.request("start", {"session_id": self.session, "alias": self.alias})
            self.journal.log("named", alias=identity["alias"])
        return self._child


class Hooked(Harness):
    """Fires Claude Code's hooks, and keeps the background hook that wakes it."""

    _listeners: tuple[subprocess.Popen[str], ...] = ()
    _turn = 0

    def join(self) -> None:
        text = self._fire("SessionStart", source="startup")
        if text is None:
            raise Failure("killed")  # Or refused, which its hook has logged.
        self.show(_mail_in(text))
        self._listen()

    def attend(self, is_prompted: bool) -> None:
        time.sleep(0 if is_prompted else TICK_SECONDS)
        prompt = "Carry on" if is_prompted else None
        for listener in [listener for listener in self._listeners if listener.poll() is not None]:
            self._listeners = tuple(other for other in self._listeners if other is not listener)
            assert listener.stderr
            with listener.stderr as stderr:
                if listener.returncode == 2:
                    prompt = f"<task-notification>\n</task-notification>\n{stderr.read()}"
                elif listener.returncode in KILLED:
                    prompt = "Carry on"  # Only the next hook can start another, so a person comes by.
                elif complaint := stderr.read():
                    self.journal.log("refused", call="listen", text=complaint)
        if prompt is None:
            return
        self._turn += 1
        text: str | None = self._fire("UserPromptSubmit", prompt=prompt) or ""
        while text is not None:
            if not self.request_model(text):
                self._fire("StopFailure", error="server_error", last_assistant_message=PROVIDER_ERROR)
                break
            text = self._fire("PostToolBatch") or self._fire("Stop")
        self._listen()

    def _listen(self) -> None:
        self._listeners += (self._start_hook(["listen"], "Stop", {}, output=subprocess.DEVNULL),)

    def _fire(self, event: str, **fields: str) -> str | None:
        """The text that the hook has for the model, or None if it printed nothing."""
        hook = self._start_hook([], event, fields, output=subprocess.PIPE)
        assert hook.stdout and hook.stderr
        with hook:
            output, complaint = hook.stdout.read(), hook.stderr.read()
        if complaint:
            self.journal.log("refused", call=event, text=complaint)
        if hook.returncode != 0 or not output:
            return None  # The client drops the output of a hook that was killed.
        return str(json.loads(output).get("hookSpecificOutput", {}).get("additionalContext", ""))

    def _start_hook(self, words: list[str], event: str, fields: dict[str, str], output: int) -> subprocess.Popen[str]:
        payload = {"session_id": self.session, "hook_event_name": event, "prompt_id": f"{os.getpid()}-{self._turn}"}
        reading, writing = os.pipe()
        os.write(writing, json.dumps({**payload, "cwd": os.getcwd(), **fields}).encode())
        os.close(writing)
        with open(reading) as stdin:
            command = ["c2c", "hook", "claude", *words]
            return subprocess.Popen(command, stdin=stdin, stdout=output, stderr=subprocess.PIPE, text=True)


HARNESSES: dict[str, type[Harness]] = {"attach": Attached, "mcp": Mcp, "plain": Plain, "hook": Hooked}


def _mail_in(text: str) -> list[Mail]:
    heads = [(dict(re.findall(r'(\w+)="([^"]*)"', head)), body) for head, body in ENVELOPE.findall(text)]
    return [Mail(head["id"], head["from"], body, "repeat" in head, head.get("in_reply_to")) for head, body in heads]


def _mail_of(row: dict[str, Any]) -> Mail:
    return Mail(row["message_id"], row["from_alias"], row["content"], "repeat" in row, row.get("in_reply_to"))


def _stamp_of(path: Path) -> object:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size
