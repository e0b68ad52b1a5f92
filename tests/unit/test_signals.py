"""A stop signal reaches every thread."""

import subprocess
import sys

PROGRAM = """
import signal, threading, time
from plumbing import processes

def work():
    time.sleep(0.2)
    signal.pthread_kill(threading.get_ident(), signal.SIGUSR2)
    print(processes.stop_requested())

processes.stop_on_signals()
thread = threading.Thread(target=work)
thread.start()
thread.join()
"""


def test_a_signal_that_another_thread_takes_is_seen_while_the_main_thread_waits():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)

    assert done.stdout == "True\n", done.stderr
