"""Audits the real SDKs, and simulates the policies that the audits write."""

import json
import os
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).parent / "audited"
INCIDENTS = {
    "hint": 'error = "rpm"\nretry_after = "2s"',
    "long-hint": 'error = "rpm"\nretry_after = "5m"',
    "slow-down": 'error = "slow_down"',
    "overloaded": 'error = "overloaded"',
    "quota": 'error = "quota"',
    "too-large": 'error = "too_large"',
    "invalid": 'error = "invalid"',
    "stream-error": 'error = "stream_error"\nafter_first_token = true',
}


def retrylab(*arguments):
    command = [os.environ["RETRYLAB"], arguments[0], "--format", "json", "--no-report", *arguments[1:]]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert finished.returncode < 2, finished.stderr
    return json.loads(finished.stdout)


def audit(folder, *command):
    found = retrylab("audit", "--timeout", "2m", "--", *command)
    for seen in found["probes"]:
        scenario = folder / "scenario.toml"
        scenario.write_text(
            f'[server]\ntier = "unlimited"\n[[server.incident]]\nlasting = "1d"\n{INCIDENTS[seen["probe"]]}\n'
            "[[traffic]]\narrivals = { burst = { count = 1 } }\ninput_tokens = 9\noutput_tokens = 9\n"
            f"stream = {json.dumps(seen['calls'][0]['streamed'])}\n{found['policy']}"
        )
        assert retrylab("run", scenario)["policies"][0]["totals"]["attempts"] == seen["attempts"], seen
    attempts = [seen["attempts"] for seen in found["probes"]]
    return found, attempts, {verdict["rule"] for verdict in found["rules"] if not verdict["kept"]}


def test_the_python_sdk(tmp_path):
    found, attempts, broken = audit(tmp_path, sys.executable, PROGRAMS / "call.py")
    assert attempts == [3, 1, 3, 3, 3, 3, 1, 1]
    assert broken == {"quota", "too-large"}
    assert found["nearest_preset"] == "openai-python"


def test_the_node_sdk(tmp_path):
    found, attempts, broken = audit(tmp_path, "node", PROGRAMS / "call.js")
    assert attempts == [3, 3, 3, 3, 3, 3, 1, 3]
    assert broken == {"long-hint", "quota", "too-large"}
    assert found["nearest_preset"] == "openai-node"


def test_tenacity_multiplies_the_python_sdks_attempts(tmp_path):
    found, attempts, broken = audit(tmp_path, sys.executable, PROGRAMS / "call.py", "tenacity")
    assert attempts == [12, 4, 12, 12, 12, 12, 4, 4]
    assert broken >= {"hint", "long-hint", "invalid", "stream-error", "attempts"}
    assert "[policy.wraps]" in found["policy"]
