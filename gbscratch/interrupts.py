"""Makes Ctrl-C end a command at once, whatever it is doing."""

import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, Thread

EXIT_STATUS = 128 + signal.SIGINT
GRACE_SECONDS = 1.5


@contextmanager
def stopping_at_once(advice: str) -> Iterator[None]:
    """On Ctrl-C, print `advice` and exit.

    Python raises KeyboardInterrupt only between calls into compiled code, and some libraries
    swallow it. So a watchdog ends the process if it has not ended by itself. That is safe because
    all that a run writes is made to survive a kill.
    """
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    last_word = Lock()

    def stop() -> None:
        with last_word:
            try:
                print(f"\n{advice}", file=sys.stderr, flush=True)
            finally:
                os._exit(EXIT_STATUS)  # waits for no thread, and tears down no library

    def watch() -> None:
        with listener:
            while number := listener.recv(1):
                if number[0] == signal.SIGINT:
                    time.sleep(GRACE_SECONDS)
                    stop()

    Thread(target=watch, daemon=True).start()
    earlier_bell = signal.set_wakeup_fd(bell.fileno())
    try:
        yield
    except KeyboardInterrupt:
        stop()
    finally:
        signal.set_wakeup_fd(earlier_bell)
        bell.close()
