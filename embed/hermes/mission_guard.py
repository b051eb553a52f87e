"""Confines one mission job to reading one file. c2c gives this plugin to that job alone, and installs it nowhere."""

import importlib
import os
import threading
from collections.abc import Callable
from typing import Protocol

_TOOLSET = "c2c_mission"
_REFUSAL = {"action": "block", "message": "Refused: this job may read only the file that its task names"}


class Context(Protocol):
    """The part of Hermes's plugin interface that is used here."""

    def register_hook(self, hook_name: str, callback: Callable[..., object]) -> None: ...


def register(context: Context) -> None:
    """Installs the guard. The job's toolset is made here, last, so Hermes cannot start the job unguarded."""
    arrival = os.environ["C2C_MISSION_ARRIVAL"]

    def guard(tool_name: object = None, args: object = None, **_: object) -> dict[str, str] | None:
        is_allowed = tool_name == "read_file" and isinstance(args, dict) and args.get("path") == arrival
        return None if is_allowed else _REFUSAL

    context.register_hook("pre_tool_call", guard)
    # A job whose receiver has crashed must still end.
    limit = threading.Timer(float(os.environ["C2C_MISSION_SECONDS"]), os._exit, [124])
    limit.daemon = True
    limit.start()
    importlib.import_module("toolsets").create_custom_toolset(_TOOLSET, "Read one mission message", ["read_file"])
