"""Lets Ctrl-C end a run.

Python handles signals in its main thread, and only between calls to a library. So another thread
makes the main thread's long calls, while that one waits in a way that a signal can end.
"""

import os
import queue
import sys
import threading
from collections.abc import Callable

from . import _native

# It takes the id of an object with which the call can be stopped, or 0.
Call = Callable[[int], bytes]
Answers = queue.SimpleQueue[bytes | Exception]


class _Helper:
    def __init__(self) -> None:
        self.pid = os.getpid()
        self._calls: queue.SimpleQueue[tuple[Call, int, Answers]] = queue.SimpleQueue()
        self._stop = self._new_stop()
        threading.Thread(target=self._serve, name="triv2", daemon=True).start()

    def call(self, function: Call) -> bytes:
        answers: Answers = queue.SimpleQueue()
        stop = self._stop
        try:
            self._calls.put((function, stop.id, answers))
            answer = answers.get()
        except BaseException:
            self._stop = self._new_stop()
            _native.call("stop", stop.id)
            raise
        if isinstance(answer, Exception):
            try:
                raise answer
            finally:
                del answer  # its traceback has this frame, and the cycle would keep the model alive
        return answer

    @staticmethod
    def _new_stop() -> _native.Handle:
        return _native.Handle(int(_native.call("new_stop")))

    def _serve(self) -> None:
        while True:
            function, stop, answers = self._calls.get()
            try:
                answer: bytes | Exception = function(stop)
            except Exception as error:
                answer = error
            # The caller may drop its model and its arrays as soon as it has the answer.
            del function
            answers.put(answer)
            del answer


_helper: _Helper | None = None


def call_interruptibly(function: Call) -> bytes:
    """Calls `function`, and stops it if a signal's handler raises an exception meanwhile.

    A stopped call may end a little later, so `function` must hold on to the memory that it uses.
    """
    global _helper
    if threading.current_thread() is not threading.main_thread() or sys.is_finalizing():
        return function(0)
    if _helper is None or _helper.pid != os.getpid():
        _helper = _Helper()
    return _helper.call(function)
