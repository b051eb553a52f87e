"""The person's slash commands. Each shows what the command line says, and costs no turn."""

from collections.abc import Callable
from functools import partial

from . import program
from .hermes import Context
from .plugin import Plugin
from .program import C2cError

_SEND_USAGE = "<alias> <message>"
_ROOMS_USAGE = "[list|my-rooms|join <room>|send <room> <message>|leave <room>|history <room>|members <room>]"
_ROOM_OPERANDS = {"list": 0, "my-rooms": 0, "join": 1, "send": 2, "leave": 1, "history": 1, "members": 1}


def register_commands(context: Context, plugin: Plugin) -> None:
    commands: list[tuple[str, str, str, Callable[[str], list[str]]]] = [
        ("c2c-send", "Write to another agent", _SEND_USAGE, _send),
        ("c2c-list", "List the other agents", "", lambda _: ["list"]),
        ("c2c-poll", "Show the unread mail, which the model then does not get", "", lambda _: ["poll-inbox"]),
        ("c2c-whoami", "Show this session's alias", "", lambda _: ["whoami"]),
        ("c2c-rooms", "Use c2c's rooms", _ROOMS_USAGE, _rooms),
    ]
    for name, description, usage, words in commands:
        context.register_command(name, partial(_run, plugin, words), description, usage)


def _run(plugin: Plugin, words: Callable[[str], list[str]], text: str) -> str:
    try:
        return program.run(words(text.strip()), plugin.caller().join()) or "Done"
    except C2cError as error:
        return str(error)


def _send(text: str) -> list[str]:
    operands = text.split(maxsplit=1)
    if len(operands) < 2:
        raise C2cError(f"Usage: /c2c-send {_SEND_USAGE}")
    return ["send", "--", *operands]


def _rooms(text: str) -> list[str]:
    action, *operands = text.split(maxsplit=2) or ["list"]
    if _ROOM_OPERANDS.get(action) != len(operands):
        raise C2cError(f"Usage: /c2c-rooms {_ROOMS_USAGE}")
    return ["rooms", action, "--", *operands]
