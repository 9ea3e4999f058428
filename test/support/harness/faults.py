"""Failed or slow reads, failed writes and failed allocations in one child process, through shims/fault_shim.cc."""

import ctypes
import functools
import os
import pickle
import signal
import traceback
from pathlib import Path

from harness.process import BUILD

SHIM = BUILD / "test" / "libfault_shim.so"
PRELOAD = {"LD_PRELOAD": SHIM}  # the `env` of a process that uses the functions below
FOREVER = 2**62
SHORT_READ, HANG = 0, -1  # in place of an errno


@functools.cache
def _function(name):
    function = ctypes.CDLL(str(SHIM), mode=os.RTLD_NOLOAD)[f"shim_{name}"]
    function.restype = ctypes.c_long
    return function


def _call(name, *numbers):
    return _function(name)(*map(ctypes.c_long, numbers))


def fail_writes(error, first=0, count=FOREVER, only_growth=False):
    """Fail `count` writes with errno `error`, after letting `first` pass. A full disk has `only_growth`."""
    _call("fail_writes", first, first + count - 1, error, only_growth)


def fail_reads(error, first=0, count=FOREVER, only_workers=False):
    """The same for reads, or with `only_workers` for those of other threads than the main one."""
    _call("fail_reads", first, first + count - 1, error, only_workers)


def slow_reads(seconds):
    """From now on, the first read of each page of a file takes this long."""
    _call("slow_reads", round(seconds * 1e6))


def slow_traffic():
    """Since `slow_reads`: the most requests in flight, those that the main thread made, and the bytes of all."""
    return {name: _call(name) for name in ("most_in_flight", "requests_of_main_thread", "slow_bytes")}


def fail_allocations(first=0, count=FOREVER):
    """The same for the allocations of watched libraries."""
    _call("fail_allocations", first, first + count - 1)


def watch(library, fewest_bytes=0):
    _function("watch")(library.encode(), ctypes.c_long(fewest_bytes))


def heal():
    fail_reads(0, count=0)
    fail_writes(0, count=0)
    fail_allocations(count=0)


def failures():
    return _call("failures")


def bytes_read():
    return _call("bytes_read")


def bytes_written():
    return _call("bytes_written")


def in_fork(function, *arguments, timeout=60):
    """Call a function in a fork that leaves by _exit. Returns its exit status, and its result if it got that far."""
    answer = Path(f"answer-{os.getpid()}")
    if (child := os.fork()) == 0:
        try:
            signal.alarm(timeout)
            answer.write_bytes(pickle.dumps(function(*arguments)))
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    value = pickle.loads(answer.read_bytes()) if status == 0 else None
    answer.unlink(missing_ok=True)
    return status, value
