"""SIGTERM, with which a batch system ends a job: work is saved as on Ctrl-C, and then it ends."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[threading.Event]:
    """Turn SIGTERM into a KeyboardInterrupt within the block, and into exit code 143 after it.

    The event is set once the signal has come. A handler that is in place already is left alone,
    so of nested blocks the outermost ends the program.
    """
    terminated = threading.Event()

    def interrupt(*_: object) -> None:
        # The signal often comes twice, to the process and to its group. The saving must go on.
        signal.signal(signal.SIGTERM, lambda *_: None)
        terminated.set()
        raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield terminated
        return
    try:
        signal.signal(signal.SIGTERM, interrupt)
        yield terminated
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if terminated.is_set():
            # Unlike death by the signal, this also ends the workers and flushes open files.
            raise SystemExit(128 + signal.SIGTERM)
