"""One `c2c attach` process."""

import atexit
import contextlib
import itertools
import json
import logging
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from typing import IO, Any, cast

from . import program
from .program import C2cError

_ANSWER_SECONDS = 15
# A tool may also block for 110 s.
_TOOL_SECONDS = 110 + _ANSWER_SECONDS
_CANCEL_CHECK_SECONDS = 0.1
_GOODBYE_SECONDS = 3
_log = logging.getLogger(__name__)


class Link:
    """Takes requests from any thread. `on_event` runs on the reading thread, so it must make no request."""

    def __init__(self, on_event: Callable[[dict[str, Any]], None]) -> None:
        self.is_open = True
        self._on_event = on_event
        self._ids = itertools.count()
        self._writing = threading.Lock()
        self._waiting: dict[int, queue.SimpleQueue[dict[str, Any] | None]] = {}
        self._process = program.start(["attach", "hermes"], {})
        self._input = cast("IO[bytes]", self._process.stdin)
        for reader in (self._read_lines, self._read_remarks):
            threading.Thread(target=reader, name="c2c-link", daemon=True).start()
        atexit.register(self._finish)

    def request(self, method: str, **params: object) -> dict[str, Any]:
        return self._exchange({"method": method, "params": params}, _ANSWER_SECONDS, lambda: False)

    def run_tool(self, name: str, arguments: object, is_cancelled: Callable[[], bool]) -> dict[str, Any]:
        """Runs a tool, which may block while other requests are answered."""
        request = {"method": "tool", "params": {"name": name, "arguments": arguments}, "background": True}
        return self._exchange(request, _TOOL_SECONDS, is_cancelled)

    def close(self) -> None:
        """Ends the session. Its unread mail is kept."""
        self.is_open = False
        with contextlib.suppress(OSError):
            self._input.close()

    def _exchange(
        self, request: Mapping[str, object], seconds: float, is_cancelled: Callable[[], bool]
    ) -> dict[str, Any]:
        request_id, deadline, answer = next(self._ids), time.monotonic() + seconds, None
        answers = self._waiting[request_id] = queue.SimpleQueue()
        with contextlib.suppress(OSError, ValueError):
            self._write({"id": request_id, **request})
            while time.monotonic() < deadline:
                with contextlib.suppress(queue.Empty):
                    answer = answers.get(timeout=_CANCEL_CHECK_SECONDS)
                    break
                if is_cancelled():
                    self._write({"id": next(self._ids), "method": "cancel", "params": {"id": request_id}})
        del self._waiting[request_id]
        if answer is None:
            self._process.kill()
            self.close()
            raise C2cError("c2c stopped or did not answer: try again, or run `c2c doctor`")
        if "error" in answer:
            raise C2cError(answer["error"]["message"])
        return cast("dict[str, Any]", answer["result"])

    def _write(self, request: Mapping[str, object]) -> None:
        with self._writing:
            self._input.write(json.dumps(request).encode() + b"\n")
            self._input.flush()

    def _finish(self) -> None:
        # Waiting for c2c to exit frees the session for a Hermes that resumes it at once.
        self.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_GOODBYE_SECONDS)

    def _read_lines(self) -> None:
        try:
            with cast("IO[bytes]", self._process.stdout) as lines:
                for message in map(json.loads, lines):
                    if "event" in message:
                        self._on_event(message)
                    elif answers := self._waiting.get(message["id"]):
                        answers.put(message)
        except ValueError:
            _log.warning("%s does not speak the protocol of `c2c attach`", self._process.args)
        finally:
            # The link is closed first, so that a request which begins now fails to write.
            self.close()
            for answers in list(self._waiting.values()):
                answers.put(None)
            self._process.wait()
            atexit.unregister(self._finish)

    def _read_remarks(self) -> None:
        with cast("IO[bytes]", self._process.stderr) as lines:
            for line in lines:
                _log.warning("%s", line.decode(errors="replace").rstrip())
