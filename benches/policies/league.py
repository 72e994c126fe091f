"""Sets `recommended` against every other preset, and prints the outcome as a Markdown table.

    python3 benches/policies/league.py --first 1000 --count 45 --traces FOLDER
"""

import argparse
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from generate import generate

BUNDLED = [
    "midnight-batch",
    "deploy-stampede",
    "outage-recovery",
    "token-bound",
    "nested-retries",
    "long-retry-after",
    "max-tokens-reservation",
    "large-request-starvation",
    "replica-limiters",
    "metastable-collapse",
    "requeue-all",
    "fallback-cascade",
]
TRACES = [
    ("Azure code, Tier 1", "AzureLLMInferenceTrace_code.csv", "tier-1"),
    ("Mooncake, Tier 3", "mooncake_conversation_trace.jsonl", "tier-3"),
]


@dataclass(frozen=True)
class Row:
    """How one policy did. Success and waste are shares of all jobs."""

    success: float
    waste: float
    finish: float


@dataclass(frozen=True)
class Verdict:
    """`recommended` against its three targets."""

    own: Row
    ideal: Row
    best_success: float
    rival: str
    rival_waste: float

    def misses(self) -> list[str]:
        """The targets that were not met."""
        held = {
            "success": self.own.success >= self.best_success - 0.005,
            "waste": self.own.waste <= max(self.rival_waste / 2, 0.02),
            "finish": self.own.finish <= 1.1 * self.ideal.finish + 60,
        }
        return [target for target, met in held.items() if not met]


def judge(rows: dict[str, Row]) -> Verdict:
    """The rival to beat on waste succeeds as often and is not slow, or is `patient-jitter`."""
    own, ideal = rows["recommended"], rows["ideal"]
    presets = {name: row for name, row in rows.items() if name not in ("recommended", "ideal")}
    rivals = {
        name: row.waste
        for name, row in presets.items()
        if name == "patient-jitter"
        or (row.success >= own.success - 0.005 and row.finish <= 1.5 * ideal.finish)
    }
    rival = min(rivals, key=lambda name: rivals[name])
    best_success = max(row.success for row in presets.values())
    return Verdict(own, ideal, best_success, rival, rivals[rival])


def run(binary: str, scenario: str, policies: list[str], runs: int) -> dict[str, Row]:
    """Simulates one scenario. Its own checks do not matter here."""
    command = [binary, "run", scenario, "--no-report", "--format", "json", "--runs", str(runs)]
    command += [f"--policy={name}" for name in policies]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    rows = {}
    for policy in json.loads(done.stdout)["policies"]:
        totals = policy["totals"]
        waste = totals["wasted_attempts"] / totals["jobs"]
        rows[policy["name"]] = Row(totals["success_rate"], waste, totals["finish"] or float("inf"))
    return rows


def preset_names(binary: str) -> list[str]:
    """Every preset that the binary lists."""
    listed = subprocess.check_output([binary, "list", "presets"], text=True)
    return [line.split()[0] for line in listed.splitlines()[1:] if line[2] != " "]


def table_row(name: str, verdict: Verdict) -> str:
    """One line of the table."""
    own = verdict.own
    cells = [
        name,
        f"{own.success:.1%}",
        f"{verdict.best_success:.1%}",
        f"{own.waste:.1%}",
        f"{verdict.rival_waste:.1%} `{verdict.rival}`",
        f"{own.finish:.0f} s",
        f"{verdict.ideal.finish:.0f} s",
        ", ".join(f"**{target}**" for target in verdict.misses()),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    """Runs the league."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/retrylab")
    parser.add_argument("--first", type=int, default=1000, help="the first generated scenario")
    parser.add_argument("--count", type=int, default=45, help="how many to generate")
    parser.add_argument("--runs", type=int, default=20, help="seeds for each policy")
    parser.add_argument("--traces", type=Path, help="the folder that holds the public traces")
    options = parser.parse_args()

    numbers = range(options.first, options.first + options.count)
    texts = [(scenario.name, scenario.text) for scenario in map(generate, numbers)]
    for name, file, tier in TRACES if options.traces else []:
        path = json.dumps(str((options.traces / file).resolve()))
        texts.insert(0, (name, f'server.tier = "{tier}"\n[[traffic]]\narrivals.trace.file = {path}'))

    print("| Scenario | Success | Best preset | Waste | Rival's waste | Finish | `ideal` | Missed |")
    print("|---|--:|--:|--:|---|--:|--:|---|")
    policies, met = preset_names(options.binary), 0
    with tempfile.TemporaryDirectory() as folder:
        scenarios = [(f"`{name}`", name) for name in BUNDLED]
        for position, (name, text) in enumerate(texts):
            written = Path(folder) / f"{position}.toml"
            written.write_text(text, encoding="utf-8")
            scenarios.append((name, str(written)))
        for name, scenario in scenarios:
            verdict = judge(run(options.binary, scenario, policies, options.runs))
            met += not verdict.misses()
            print(table_row(name, verdict), flush=True)
    print(f"\nAll three targets are met on {met} of {len(scenarios)} scenarios.")


if __name__ == "__main__":
    main()
