"""Leads each of Hermes's hooks to the session that it is about."""

import contextlib
import json
import logging
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from .hermes import (
    Chat,
    Context,
    Host,
    Terminal,
    chat_key,
    chat_key_of,
    compaction_summary,
    export_to_shells,
    is_review,
)
from .program import SETTINGS, C2cError, disown_inherited_identity
from .session import Session, Turn

_TERMINAL = "terminal"
_HEADLESS_PLATFORMS = ("", "cli", "subagent", "cron", "curator", "api_server", "webhook")
# Each session has a c2c process of its own. An evicted session joins again with its next turn.
_MOST_SESSIONS = 16
# How often Hermes's own state is polled, since no hook reports it. Mail does not wait for a poll.
_LOOK_SECONDS = 0.2
# Hermes cuts a much longer result down to its beginning.
_LONGEST_CARRYING_RESULT = 20_000
_log = logging.getLogger(__name__)


class Plugin:
    """The sessions of one Hermes process."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.RLock()
        self._sessions: dict[str, Session] = {}
        self._terminal: Terminal | None = None
        self._parents: dict[str, str] = {}
        self._dispatched_chat: ContextVar[str] = ContextVar("c2c_chat", default="")
        self._due = threading.Event()
        disown_inherited_identity()
        threading.Thread(target=self._watch, name="c2c", daemon=True).start()

    def hooks(self) -> dict[str, Callable[..., object]]:
        """The callbacks by hook name. Hermes logs what a callback raises, and carries on."""
        return {
            "pre_llm_call": self._begin_turn,
            "pre_api_request": self._note_request,
            "post_api_request": self._note_answer,
            "api_request_error": self._note_failure,
            "transform_tool_result": self._add_mail,
            "post_llm_call": self._note_last_words,
            "on_session_end": self._end_turn,
            "pre_approval_request": self._note_question,
            "post_approval_response": self._note_verdict,
            "subagent_start": self._note_subagent,
            "pre_gateway_dispatch": self._note_chat,
        }

    def caller(self, conversation: str | None = None) -> Session:
        """The session of a tool call or, with no conversation, of a slash command."""
        self._find_terminal()
        running = (session for session in self._all() if (turn := session.turn) and turn.conversation == conversation)
        session = next(running, None) or self._sessions.get(self._dispatched_chat.get() or chat_key() or _TERMINAL)
        if not session and not conversation:
            session = self._sessions.get(_TERMINAL)
        if not session:
            raise C2cError("This conversation joins c2c with its first prompt: write one, then try again")
        return session

    def _begin_turn(self, *, session_id: str, user_message: object, **details: Any) -> str | None:
        if is_review():
            return None
        session = self._session_for(session_id, details.get("platform") or "")
        history = details.get("conversation_history") or []
        turn = Turn(details.get("turn_id") or "", session_id)
        mail = session.begin_turn(turn, str(user_message), summary=compaction_summary(history))
        introduction = session.identity.get("introduction", "")
        is_known = any(introduction in str(message.get("api_content", "")) for message in history)
        return "\n\n".join(filter(None, ["" if is_known else introduction, mail])) or None

    def _note_request(self, *, session_id: str, turn_id: str = "", request_messages: object = (), **_: object) -> None:
        if session := self._running(turn_id):
            session.note_request(session_id, request_messages)

    def _note_answer(self, *, turn_id: str = "", **_: object) -> None:
        if session := self._running(turn_id):
            # The variables are set just before tools run, since each reviewer or subagent overwrites them with its own
            # id.
            self._export(session)
            session.note_answer()

    def _note_failure(self, *, turn_id: str = "", **details: Any) -> None:
        if session := self._running(turn_id):
            message = (details.get("error") or {}).get("message") or ""
            session.note_failure(str(message), f"{details.get('status_code')} {details.get('reason')}")

    def _add_mail(self, *, result: object, turn_id: str = "", **_: object) -> str | None:
        session = self._running(turn_id)
        if not session or not isinstance(result, str) or len(result) > _LONGEST_CARRYING_RESULT:
            return None
        mail = session.take()
        return _with_mail(result, mail) if mail else None

    def _note_last_words(self, *, turn_id: str = "", assistant_response: object = "", **_: object) -> None:
        if (session := self._running(turn_id)) and (turn := session.turn):
            turn.answer = str(assistant_response or "")

    def _end_turn(self, *, turn_id: str = "", interrupted: bool = False, **_: object) -> None:
        session = self._running(turn_id)
        if session and (turn := session.turn) and interrupted:
            turn.is_interrupted = True
        if session and session.host.is_headless:
            with self._lock:
                self._sessions.pop(session.conversation, None)
            session.close()
        # The terminal stays busy a little longer, and is watched.
        elif session and session.host.is_running() is None:
            session.end_turn()

    def _note_question(self, *, surface: str = "", turn_id: str = "", tool_call_id: str = "", **_: object) -> None:
        # On the "smart" surface another model decides, and no person is asked.
        if surface != "smart" and (session := self._running(turn_id)) and (turn := session.turn):
            turn.unapproved.add(tool_call_id)

    def _note_verdict(self, *, turn_id: str = "", tool_call_id: str = "", **_: object) -> None:
        if (session := self._running(turn_id)) and (turn := session.turn):
            turn.unapproved.discard(tool_call_id)

    def _note_subagent(self, *, child_session_id: str, parent_session_id: str, **_: object) -> None:
        self._parents[child_session_id] = parent_session_id

    def _note_chat(self, *, gateway: object, event: object, **_: object) -> None:
        self._dispatched_chat.set(chat_key_of(gateway, event))

    def _all(self) -> list[Session]:
        with self._lock:
            return list(self._sessions.values())

    def _running(self, turn_id: str) -> Session | None:
        return next((session for session in self._all() if (turn := session.turn) and turn.id == turn_id), None)

    def _find_terminal(self) -> Terminal | None:
        with self._lock:
            if not self._terminal and (terminal := Terminal.find(self._context)):
                self._terminal = terminal
                self._sessions[_TERMINAL] = Session(terminal, terminal.conversation, parent=None, nudge=self._due.set)
            return self._terminal

    def _session_for(self, conversation: str, platform: str) -> Session:
        with self._lock:
            terminal = self._find_terminal()
            if terminal and terminal.holds(conversation):
                return self._sessions[_TERMINAL]
            # A gateway's /background task runs on its chat's platform.
            if platform in _HEADLESS_PLATFORMS or conversation.startswith("bg_"):
                key, host = conversation, Host()
            else:
                key = conversation if platform in ("tui", "desktop") else chat_key() or conversation
                host = Chat(self._context, key, may_wake=SETTINGS["gateway"])
            parent = self._parents.pop(conversation, None)
            session = self._sessions.pop(key, None) or Session(host, conversation, parent=parent, nudge=self._due.set)
            idle = [name for name, other in self._sessions.items() if not other.turn and name != _TERMINAL]
            if idle and len(self._sessions) >= _MOST_SESSIONS:
                self._sessions.pop(idle[0]).close()
            self._sessions[key] = session
            return session

    def _export(self, session: Session) -> None:
        # Outside the terminal, several sessions share the process's variables, so none may set them.
        if session.host is self._terminal:
            # A login shell makes its own PATH.
            wanted = {name: value for name, value in session.identity.get("shell_env", {}).items() if name != "PATH"}
            with contextlib.suppress(OSError):
                export_to_shells(wanted | {"HERMES_SESSION_ID": session.conversation})

    def _watch(self) -> None:
        while True:
            self._due.wait(_LOOK_SECONDS)
            self._due.clear()
            terminal = self._find_terminal()
            for session in self._all():
                try:
                    session.tend(terminal.conversation if terminal and session.host is terminal else None)
                except C2cError as error:
                    _log.warning("%s", error)
                except Exception:  # noqa: BLE001 - the end of this thread would leave every session deaf
                    _log.exception("Cannot tend a c2c session")


def _with_mail(result: str, mail: str) -> str:
    # Hermes parses a tool's JSON to tell whether it failed, so that must stay JSON.
    try:
        fields = json.loads(result)
    except ValueError:
        fields = None
    if isinstance(fields, dict):
        return json.dumps(fields | {"c2c_mail": mail}, ensure_ascii=False)
    return f"{result}\n\n{mail}"


_plugins: list[Plugin] = []


def plugin_for(context: Context) -> Plugin:
    """The process's one plugin. Hermes may register it again, and its sessions must outlast that."""
    if not _plugins:
        _plugins.append(Plugin(context))
    return _plugins[0]
