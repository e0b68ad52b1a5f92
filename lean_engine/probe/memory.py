"""How much memory a Lean process has to itself."""

import ctypes
import sys

import psutil


class _Usage(ctypes.Structure):
    """macOS's `rusage_info_v0`, from `sys/resource.h`."""

    _fields_ = (
        ("uuid", ctypes.c_uint8 * 16),
        ("earlier_fields", ctypes.c_uint64 * 7),
        ("phys_footprint", ctypes.c_uint64),
        ("later_fields", ctypes.c_uint64 * 2),
    )


def private_memory(pid: int) -> int:
    """In bytes. Leaves out mapped `.olean` files, which all Lean processes share."""
    if sys.platform == "darwin":
        # psutil cannot tell mapped files apart there. For a process that has ended, this gives 0.
        usage = _Usage()
        ctypes.CDLL("/usr/lib/libSystem.B.dylib").proc_pid_rusage(pid, 0, ctypes.byref(usage))
        return int(usage.phys_footprint)
    memory = psutil.Process(pid).memory_info()
    return int(memory.rss - memory.shared)
