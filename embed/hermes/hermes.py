"""All that the plugin knows of Hermes. Nothing is imported from it, and a private name may be missing."""

import inspect
import os
import shlex
import sys
import threading
from collections.abc import Callable
from typing import Any, Protocol

_NOTIFICATIONS = ("[IMPORTANT:", "[SYSTEM:", "[ASYNC DELEGATION", "[Continuing toward")
# After a bare /resume, any input but a number would drop the list.
_DIALOGS = ("_model_picker_state", "_slash_confirm_state", "_pending_resume_sessions", "_command_running")


class Context(Protocol):
    """What Hermes hands to a plugin."""

    def register_tool(
        self, *, name: str, toolset: str, schema: dict[str, Any], handler: Callable[..., str]
    ) -> None: ...

    def register_command(self, name: str, handler: Callable[[str], str], description: str, args_hint: str) -> None: ...

    def register_hook(self, hook_name: str, callback: Callable[..., object]) -> None: ...

    def inject_message(self, content: str, *, session_key: str = ...) -> bool: ...


class Host:
    """Where a session runs. This base class is a headless run, which ends with its turn."""

    is_headless = True

    def obstacle(self) -> str | None:
        """Why no turn can be started here, and what to do."""
        return "it is a single run, which takes mail only during its turn"

    def is_running(self) -> bool | None:
        """Whether a turn is running, if that can be seen without hooks."""
        return None

    def is_interrupted(self) -> bool:
        """Whether the running turn will ask the model nothing more."""
        return False

    def is_asking(self) -> bool:
        """Whether an approval dialog is open, if that can be seen without hooks."""
        return False

    def inject(self, prompt: str) -> bool:
        """Starts a turn, unless that would be in the way. True proves nothing: the prompt is only queued."""
        return False

    def show(self, text: str) -> None:
        """Tells the person."""


class Terminal(Host):
    """The classic interface."""

    is_headless = False

    def __init__(self, context: Context, cli: Any) -> None:
        self._context = context
        self._cli = cli

    @classmethod
    def find(cls, context: Context) -> "Terminal | None":
        """The terminal, once it takes input. No hook marks the launch, so this reads a private reference."""
        cli = getattr(getattr(context, "_manager", None), "_cli_ref", None)
        return cls(context, cli) if hasattr(cli, "session_id") else None

    @property
    def conversation(self) -> str:
        return str(self._cli.session_id)

    def holds(self, conversation: str) -> bool:
        # The agent's id is ahead of the interface's after a compression.
        return conversation in (self.conversation, getattr(getattr(self._cli, "agent", None), "session_id", None))

    def obstacle(self) -> str | None:
        if getattr(self._cli, "api_mode", None) == "codex_app_server":
            return (
                "its turns run in Codex's app-server, which gets no text from plugins. Type /codex-runtime auto there"
            )
        return None

    def is_running(self) -> bool | None:
        return getattr(self._cli, "_agent_running", None)

    def is_interrupted(self) -> bool:
        return bool(getattr(getattr(self._cli, "agent", None), "_interrupt_requested", False))

    def is_asking(self) -> bool:
        # No hook tells of the dialog for a plugin's tool.
        return bool(getattr(self._cli, "_approval_state", None))

    def inject(self, prompt: str) -> bool:
        # Injecting interrupts a running turn, and queued input is about to be one.
        queue = getattr(self._cli, "_pending_input", None)
        is_taken = (queue is not None and not queue.empty()) or any(getattr(self._cli, name, None) for name in _DIALOGS)
        return not (is_taken or self.is_running() or self.obstacle()) and self._context.inject_message(prompt)

    def show(self, text: str) -> None:
        # A plain print is held back, and lands inside the answer's frame.
        getattr(sys.modules[type(self._cli).__module__], "_cprint", print)(text)


class Chat(Host):
    """One of the conversations of a gateway, or of the newer interfaces."""

    is_headless = False

    def __init__(self, context: Context, key: str, *, may_wake: bool) -> None:
        self._context = context
        self._key = key
        self._may_wake = may_wake
        self._was_refused = False

    def obstacle(self) -> str | None:
        if "session_key" not in inspect.signature(self._context.inject_message).parameters:
            return "this Hermes lets a plugin start turns only in its classic interface. Write to it, or upgrade Hermes"
        if not self._may_wake:
            return "mail may not start turns in this Hermes. Run `c2c install hermes --gateway`, and restart it"
        if self._was_refused:
            return "Hermes refused to start a turn. See its logs/agent.log, and write to it"
        return None

    def inject(self, prompt: str) -> bool:
        if self.obstacle() and not self._was_refused:
            return False
        self._was_refused = not self._context.inject_message(prompt, session_key=self._key)
        return True  # A refused prompt is retried after the same pause as a lost prompt.


def chat_key() -> str:
    """The gateway's name for the chat whose turn this thread runs. Unlike the session id, it outlasts /new."""
    read = getattr(sys.modules.get("gateway.session_context"), "get_session_env", None)
    return str(read("HERMES_SESSION_KEY") or "") if read else ""


def chat_key_of(gateway: Any, event: Any) -> str:
    """The gateway's name for the chat of a message that has not begun a turn."""
    read = getattr(gateway, "_session_key_for_source", None)
    return str(read(event.source)) if read else ""


def export_to_shells(variables: dict[str, str]) -> None:
    """Sets variables in all shells. Hermes replays its first shell's, which name the wrong session after /resume."""
    os.environ.update(variables)
    for shell in list(getattr(sys.modules.get("tools.terminal_tool"), "_active_environments", {}).values()):
        path = getattr(shell, "_snapshot_path", "")
        if os.path.isfile(path):
            with open(path, "a", encoding="utf-8") as snapshot:
                snapshot.writelines(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())


def is_review() -> bool:
    """Whether this is Hermes's hidden review agent. It shares the session id, and mail given to it would be lost."""
    return threading.current_thread().name == "bg-review"


def is_notification(prompt: str) -> bool:
    """Whether Hermes wrote a prompt itself."""
    return prompt.startswith(_NOTIFICATIONS)


def is_tool_interrupted() -> bool:
    """Whether the person has stopped the tool that this thread runs."""
    read = getattr(sys.modules.get("tools.interrupt"), "is_interrupted", None)
    return bool(read and read())


def compaction_summary(history: list[dict[str, Any]]) -> str:
    """The text that stands for the compacted part of a conversation, if any. No hook tells of a compaction."""
    texts = (str(message.get("content", "")) for message in reversed(history))
    return next((text for text in texts if "[CONTEXT COMPACTION" in text), "")
