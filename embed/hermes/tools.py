"""The model's tools."""

import json
from functools import partial

from . import program
from .hermes import Context
from .plugin import Plugin
from .program import SETTINGS, C2cError, Tool

_SHORT_NAMES = {
    "list_room_knocks": "list_knocks",
    "approve_room_knock": "approve_knock",
    "deny_room_knock": "deny_knock",
}
# c2c has these as commands only.
_REPORTS = {
    "health": "Check that the c2c broker is in order.",
    "status": "Who is running on c2c, how much each has sent and received, and the rooms.",
}


def register_tools(context: Context, plugin: Plugin) -> None:
    """Registers the tools listed at install time, so that they exist, and report the problem, if c2c is missing."""
    offered = SETTINGS["tools"]
    no_input = {"type": "object", "properties": {}}
    reports = [
        Tool(name=name, description=text, input_schema=no_input, pre_approved=True) for name, text in _REPORTS.items()
    ]
    for tool in offered + reports:
        name = _public_name(tool)
        schema = {"name": name, "description": tool["description"], "parameters": tool["input_schema"]}
        context.register_tool(name=name, toolset="c2c", schema=schema, handler=partial(_call, plugin, tool["name"]))
    guarded = {_public_name(tool) for tool in offered if not tool["pre_approved"]}
    context.register_hook("pre_tool_call", partial(_ask_first, guarded))


def _public_name(tool: Tool) -> str:
    return f"c2c_{_SHORT_NAMES.get(tool['name'], tool['name'])}"


def _call(plugin: Plugin, name: str, arguments: object, *, session_id: str | None = None, **_: object) -> str:
    try:
        session = plugin.caller(session_id)
        if name in _REPORTS:
            return program.run([name, "--json"], session.join())
        result = session.use_tool(name, arguments)
    except C2cError as error:
        result = {"text": str(error), "is_error": True}
    return json.dumps({"error": result["text"]}, ensure_ascii=False) if result["is_error"] else str(result["text"])


def _ask_first(guarded: set[str], *, tool_name: str, args: object, **_: object) -> dict[str, str] | None:
    return {"action": "approve", "message": f"{tool_name} {json.dumps(args)}"} if tool_name in guarded else None
