import signal
import subprocess
import sys

import pytest

PROGRAM = """
import hashlib, signal, time
from gbscratch.interrupts import stopping_at_once

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
with stopping_at_once("Run it again."):
    while True:
        try:
            print("ready", flush=True)
            {work}
        except {swallowed}:
            pass
"""


@pytest.mark.parametrize(
    ("work", "swallowed"),
    [
        ("time.sleep(999)", "OSError"),
        ("time.sleep(999)", "KeyboardInterrupt"),
        ("hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)", "OSError"),
    ],
    ids=["python", "swallowed", "compiled code"],
)
def test_ctrl_c_ends_the_process_with_the_advice(work, swallowed):
    command = [sys.executable, "-c", PROGRAM.format(work=work, swallowed=swallowed)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
            assert process.stderr.read() == "\nRun it again.\n"
        finally:
            process.kill()
