"""One `c2c attach` process."""

import atexit
import contextlib
import json
import logging
import queue
import subprocess
import threading
from collections.abc import Callable
from typing import IO, Any, cast

from . import program
from .program import C2cError

_ANSWER_SECONDS = 15
_GOODBYE_SECONDS = 3
_log = logging.getLogger(__name__)


class Link:
    """Takes one request at a time. `on_event` runs on the reading thread, so it must make none."""

    def __init__(self, on_event: Callable[[dict[str, Any]], None]) -> None:
        self.is_open = True
        self._on_event = on_event
        self._answers: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._process = program.start(["attach", "hermes"], {})
        self._input = cast("IO[bytes]", self._process.stdin)
        for reader in (self._read_lines, self._read_remarks):
            threading.Thread(target=reader, name="c2c-link", daemon=True).start()
        atexit.register(self._finish)

    def request(self, method: str, **params: object) -> dict[str, Any]:
        try:
            self._input.write(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n")
            self._input.flush()
            answer = self._answers.get(timeout=_ANSWER_SECONDS)
        except (OSError, ValueError, queue.Empty):
            answer = None
        if answer is None:
            # A late answer would pass for that of the next request.
            self._process.kill()
            self.close()
            raise C2cError("c2c stopped or did not answer: try again, or run `c2c doctor`")
        if "error" in answer:
            raise C2cError(answer["error"]["message"])
        return cast("dict[str, Any]", answer["result"])

    def close(self) -> None:
        """Ends the session. Its unread mail is kept."""
        self.is_open = False
        with contextlib.suppress(OSError):
            self._input.close()

    def _finish(self) -> None:
        # So that the session is free for a Hermes that resumes it at once.
        self.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_GOODBYE_SECONDS)

    def _read_lines(self) -> None:
        try:
            with cast("IO[bytes]", self._process.stdout) as lines:
                for message in map(json.loads, lines):
                    (self._on_event if "event" in message else self._answers.put)(message)
        except ValueError:
            _log.warning("%s does not speak the protocol of `c2c attach`", self._process.args)
        finally:
            self._answers.put(None)
            self.close()
            self._process.wait()
            atexit.unregister(self._finish)

    def _read_remarks(self) -> None:
        with cast("IO[bytes]", self._process.stderr) as lines:
            for line in lines:
                _log.warning("%s", line.decode(errors="replace").rstrip())
