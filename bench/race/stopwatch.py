"""Times one run of a contestant from outside."""

import re
import shlex
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from .programs import RaceError

PATIENCE = 180  # seconds


@dataclass(frozen=True)
class Sample:
    rate: float  # messages a second
    cpu: float  # microseconds for each message
    memory: float  # peak resident megabytes


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid(3) gives on Linux


def peak_megabytes(pid: int) -> float:
    """Zero once the process has ended. The figure from wait4 would include this interpreter's memory."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def timed(command: list[str], total: int) -> Sample:
    """Measures from `warm` to `done`, which leaves out starting, and most of a JIT compiler's work."""
    warm = total // 3
    command = [*command, str(warm), str(total)]
    said, clocks, memory = [], [], 0.0
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as child,
    ):
        assert child.stdout
        watchdog = threading.Timer(PATIENCE, child.kill)
        watchdog.start()
        try:
            for line in child.stdout:
                if line.startswith(("warm", "done")):
                    clocks.append((time.monotonic(), cpu_seconds(child.pid)))
                    memory = max(memory, peak_megabytes(child.pid))
                    said.append(line.strip())
            status = child.wait()
        finally:
            watchdog.cancel()
            child.kill()
        expected = ["warm", f"done {total * (total + 1) // 2}"]
        if status != 0 or said != expected:
            errors.seek(0)
            raise RaceError(
                f"{shlex.join(command)} had {PATIENCE} s to print {expected}; it printed {said} and ended with status "
                f"{status}\n{errors.read()[-2000:]}"
            )
    (began, cpu_before), (ended, cpu_after) = clocks
    count = total - warm
    return Sample(count / (ended - began), (cpu_after - cpu_before) * 1e6 / count, memory)
