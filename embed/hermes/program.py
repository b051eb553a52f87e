"""Finds and runs `c2c`."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any, TypedDict

_COMMAND_SECONDS = 30


class Tool(TypedDict):
    name: str
    description: str
    input_schema: dict[str, Any]
    pre_approved: bool


class Settings(TypedDict):
    command: list[str]
    broker_root: str | None
    gateway: bool
    tools: list[Tool]


SETTINGS: Settings = json.loads(Path(__file__).with_name("settings.json").read_bytes())


class C2cError(Exception):
    """c2c is missing, stopped or refused. The text says which."""


def disown_inherited_identity() -> None:
    """Drops an outer agent's identity variables, with which Hermes and its shells would speak as that agent."""
    os.environ.pop("C2C_MCP_CLIENT_PID", None)
    if not os.environ.get("C2C_MCP_SESSION_ID", "").startswith("hermes-"):
        os.environ.pop("C2C_MCP_SESSION_ID", None)
    if os.environ.get("C2C_MCP_CLIENT_TYPE") != "hermes":
        os.environ.pop("C2C_MCP_CLIENT_TYPE", None)


def rooms_to_join() -> list[str]:
    rooms = os.environ.get("C2C_MCP_AUTO_JOIN_ROOMS", "swarm-lounge").split(",")
    return [room.strip() for room in rooms if room.strip()]


def start(words: list[str], variables: dict[str, str]) -> "subprocess.Popen[bytes]":
    """Starts c2c with piped streams, where the terminal's Ctrl+C does not reach it."""
    folder = os.environ.get("TERMINAL_CWD", "")
    try:
        return subprocess.Popen(
            [*_command(), *words],
            cwd=folder if os.path.isdir(folder) else None,
            env=_environment() | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise C2cError(f"Cannot start c2c: {error}") from error


def run(words: list[str], session_id: str) -> str:
    """What a command says when a session runs it."""
    with start(words, {"C2C_MCP_SESSION_ID": session_id, "C2C_MCP_CLIENT_TYPE": "hermes"}) as process:
        try:
            output, remarks = process.communicate(timeout=_COMMAND_SECONDS)
        except subprocess.TimeoutExpired as error:
            process.kill()
            raise C2cError(f"c2c did not finish in {_COMMAND_SECONDS} s: run `c2c doctor`") from error
    return (output + remarks).decode(errors="replace").strip()


def _command() -> list[str]:
    for command in ([os.environ.get("C2C_BIN", "")], SETTINGS["command"]):
        if os.sep in command[0] and os.path.isfile(command[0]) and os.access(command[0], os.X_OK):
            return [os.path.abspath(command[0]), *command[1:]]
    # A relative entry would run a program of that name from the project.
    found = shutil.which("c2c", path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
    if not found:
        raise C2cError("Cannot find c2c: put it on the PATH, or set C2C_BIN and restart Hermes")
    return [found]


def _environment() -> dict[str, str]:
    variables = dict(os.environ)
    if alias := variables.get("C2C_MCP_AUTO_REGISTER_ALIAS"):
        variables["C2C_MCP_AUTO_REGISTER_ALIAS"] = re.sub(r"[^A-Za-z0-9._-]", "-", alias)
        variables["C2C_MCP_AUTO_REGISTER_ALIAS_FROM_AUTO_GEN"] = "1"  # So that it may start with "hermes-".
    if root := SETTINGS["broker_root"]:
        variables.setdefault("C2C_MCP_BROKER_ROOT", root)
    return variables
