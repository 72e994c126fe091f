"""What the benchmarks of `retrylab load` share. Linux, loopback only."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Finished:
    output: str
    exit_code: int
    cpu_seconds: float
    peak_mb: float


def measure(command: list[str]) -> Finished:
    """Runs a program to its end. CPU time is user and system, start-up and report included."""
    # A process starts with its parent's peak memory, so a small parent has to do the measuring.
    with tempfile.NamedTemporaryFile("r") as peak:
        timed = ["time", "--quiet", "--format=%M", f"--output={peak.name}", *command]
        with subprocess.Popen(timed, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
            assert process.stdout
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Finished(output, os.waitstatus_to_exitcode(status), cpu_seconds, int(peak.read()) * 1024 / 1e6)


def load_command(retrylab: Path, scenario: Path | str, *options: str) -> list[str]:
    return [str(retrylab), "load", str(scenario), "--format", "json", "--no-report", *options]


@contextlib.contextmanager
def serving(retrylab: Path, scenario: Path) -> Iterator[tuple[int, str]]:
    """The process id and base URL of a running `retrylab serve`."""
    command = [str(retrylab), "serve", str(scenario), "--listen", "127.0.0.1:0", "--threads", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.pid, re.findall(r"http://\S+/v1", process.stdout.readline())[0]
        finally:
            process.kill()


def mock_stats(base_url: str) -> Any:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(base_url.removesuffix("/v1") + "/_mock/stats", timeout=10) as reply:
        return json.load(reply)
