"""Keeps `retrylab serve` under `retrylab load` with every kind of fault. Linux, loopback only.

    python3 benches/load/soak.py --retrylab target/release/retrylab [--minutes 10]

Fails unless both sides count the same replies, and neither's memory or descriptors grow.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import load_command, mock_stats, serving

# Each of these hits 1% of requests, for the whole run.
FAULTS = ["connection", "timeout", "stream_error", "server_error", "slow_down", "quota", "invalid"]
SCENARIO = """
duration = "{minutes}m"
[server]
rpm = 36000
tpm = "100M"
window = "1s"
ramp = {{ enabled = false }}
latency = {{ first_token = {{ uniform = ["20ms", "300ms"] }}, per_token = "20ms", refusal = "5ms" }}
overload = {{ probability = "2%" }}
[[traffic]]
name = "plain"
arrivals = {{ poisson = "400/s" }}
input_tokens = {{ lognormal = {{ median = 250, p99 = 4000 }} }}
output_tokens = 10
[[traffic]]
name = "streamed"
arrivals = {{ poisson = "100/s" }}
input_tokens = 250
output_tokens = 10
stream = true
[[policy]]
name = "soak"
timeout = "10s"
"""
# The share by which the last third of a run may exceed the middle third; the first is warm-up.
FLAT = 0.1


def footprint(pid: int) -> tuple[float, float]:
    """Resident megabytes and open descriptors."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, len(os.listdir(f"/proc/{pid}/fd"))


def soak(retrylab: Path, minutes: int, scenario: Path) -> bool:
    incidents = [f'[[server.incident]]\nlasting = "1d"\nprobability = "1%"\nerror = "{it}"\n' for it in FAULTS]
    scenario.write_text(SCENARIO.format(minutes=minutes) + "".join(incidents))
    samples: dict[str, list[tuple[float, float]]] = {"serve": [], "load": []}
    with serving(retrylab, scenario) as (server, url):
        command = load_command(retrylab, scenario, "--url", url)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as load:
            try:
                for _ in range(minutes * 60 - 1):
                    time.sleep(1)
                    samples["serve"].append(footprint(server))
                    samples["load"].append(footprint(load.pid))
                totals = json.loads(load.communicate(timeout=120)[0])["policies"][0]["totals"]
            finally:
                load.kill()
        time.sleep(1)
        stats, left_open = mock_stats(url), footprint(server)[1]

    passed = load.returncode == 0 and stats["in_flight"] == 0
    print("| Reply | load | serve |\n|---|--:|--:|")
    counts = [("all", totals["attempts"], stats["requests"])]
    for kind, ours, theirs in counts + [(kind, totals["replies"][kind], n) for kind, n in stats["replies"].items()]:
        passed &= ours == theirs
        if ours or theirs:
            print(f"| {kind} | {ours:,.0f} | {theirs:,} |")
    print("\n| Median | First third | Middle third | Last third |\n|---|--:|--:|--:|")
    for side, series in samples.items():
        for unit, values in zip(["MB", "descriptors"], zip(*series, strict=True), strict=True):
            third = len(values) // 3
            first, middle, last = (statistics.median(values[at * third :][:third]) for at in range(3))
            passed &= last <= middle * (1 + FLAT)
            print(f"| {side}, {unit} | {first:.1f} | {middle:.1f} | {last:.1f} |")
    print(f"\nload exited with {load.returncode}; serve then held {left_open} descriptors.")
    return bool(passed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--retrylab", type=Path, required=True, help="a release build")
    parser.add_argument("--minutes", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if soak(options.retrylab, options.minutes, Path(folder) / "soak.toml") else "The soak failed.")


if __name__ == "__main__":
    main()
