"""Runs bundled scenarios live and simulated, and prints how far they differ. Loopback only.

    python3 benches/load/parity.py --retrylab target/release/retrylab [SCENARIO...]

Fails unless each policy agrees within 2 points of success rate and 5% of attempts, or lies within
the simulator's own range over ten seeds.
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import load_command

SCENARIOS = ["midnight-batch", "deploy-stampede", "outage-recovery"]


def results(command: list[str]) -> Any:
    """A failed check is no concern here, but a run that did not keep up is."""
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode > 1:
        raise RuntimeError(f"{' '.join(command)}\n{finished.stderr}")
    return json.loads(finished.stdout)


def row(retrylab: Path, speed: str, scenario: str, policy: str, seeds: list[Any]) -> tuple[str, bool]:
    report = results(load_command(retrylab, scenario, "--policy", policy, "--speed", speed, "--seed", "1"))
    live, simulated = report["policies"][0]["totals"], seeds[0]
    points = (live["success_rate"] - simulated["success_rate"]) * 100
    percent = (live["attempts"] / simulated["attempts"] - 1) * 100
    misses = [key for key, close in [("success_rate", abs(points) <= 2), ("attempts", abs(percent) <= 5)] if not close]
    in_range = all(min(it[key] for it in seeds) <= live[key] <= max(it[key] for it in seeds) for key in misses)
    cells = [
        f"{scenario} | {policy} | {live['success_rate']:.1%} | {simulated['success_rate']:.1%} | {points:+.2f}",
        f"{live['attempts']:,.0f} | {simulated['attempts']:,.0f} | {percent:+.1f}%",
        "yes" if not misses else "within the seeds' range" if in_range else "**no**",
    ]
    return f"| {' | '.join(cells)} |", in_range


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    parser.add_argument("--retrylab", type=Path, required=True, help="a release build")
    parser.add_argument("--speed", default="20")
    parser.add_argument("--at-once", type=int, default=2, help="live runs side by side")
    options = parser.parse_args()
    work = []
    for scenario in options.scenarios:
        simulate = [str(options.retrylab), "run", scenario, "--format", "json", "--no-report", "--runs", "1"]
        by_seed = [results([*simulate, "--seed", str(seed)])["policies"] for seed in range(1, 11)]
        for runs in zip(*by_seed, strict=True):
            # The reference row has no rank, and cannot be run live.
            if runs[0]["rank"] is not None:
                work.append((scenario, runs[0]["name"], [run["totals"] for run in runs]))
    print("| Scenario | Policy | Success, live | Simulated | Points | Attempts, live | Simulated | Change | Agrees |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    passed = True
    with ThreadPoolExecutor(options.at_once) as pool:
        for text, agrees in pool.map(lambda it: row(options.retrylab, options.speed, *it), work):
            print(text, flush=True)
            passed &= agrees
    sys.exit(0 if passed else "Some runs do not agree.")


if __name__ == "__main__":
    main()
