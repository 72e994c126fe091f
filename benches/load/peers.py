"""Measures `retrylab load` beside oha and k6, against nginx. Linux, two cores, loopback only.

    python3 benches/load/peers.py --retrylab target/release/retrylab [--oha PATH] [--k6 PATH]

nginx runs on core 0 and the generator on core 1. Each round visits every generator, so that a
machine whose speed drifts treats them alike, and ratios are taken within a round.
"""

import argparse
import contextlib
import json
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import load_command, measure, serving

RATE = 20_000
# k6 cannot reach RATE on one core, and would spend its time on the iterations that it drops.
K6_RATE = 3_000
PROMPT = "word" * 230
BODY = json.dumps({"model": "gpt-6-astra", "messages": [{"role": "user", "content": PROMPT}]})
REPLY = json.dumps(
    {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "model": "gpt-6-astra",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": "word" * 16}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 230, "completion_tokens": 16, "total_tokens": 246},
    }
)
NGINX = """
daemon off; master_process off; pid nginx.pid; worker_rlimit_nofile 16384; events {{ worker_connections 16000; }}
http {{
  access_log off; keepalive_requests 100000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{port} backlog=4096; default_type application/json; return 200 '{reply}'; }}
}}
"""
STEADY = """
duration = "{seconds}s"
server = {{ tier = "unlimited" }}
traffic = [{{ arrivals = {{ constant = "{rate}/s" }}, input_tokens = 230, output_tokens = 16 }}]
policy = [{{ preset = "openai-python" }}]
"""
STREAMS = """
server = { tier = "unlimited", latency = { first_token = "0s", per_token = "1s" } }
policy = [{ preset = "openai-python" }]
[[traffic]]
arrivals = { burst = { count = 10000, over = "5s" } }
input_tokens = 230
output_tokens = 20
stream = true
"""
K6 = """
import http from "k6/http";
export const options = {{
  discardResponseBodies: true,
  scenarios: {{ steady: {{
    executor: "constant-arrival-rate", rate: {rate}, duration: "{seconds}s", preAllocatedVUs: 64,
  }} }},
}};
export default () => http.post({url}, {body}, {{ headers: {{ "Content-Type": "application/json" }} }});
export const handleSummary = ({{ metrics }}) => ({{ stdout: JSON.stringify(metrics.http_req_failed.values.fails) }});
"""


@dataclass(frozen=True)
class Sample:
    per_second: float
    microseconds: float
    peak_mb: float
    lag_ms: float | None


@contextlib.contextmanager
def nginx(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (folder / "nginx.conf").write_text(NGINX.format(port=port, reply=REPLY))
    command = ["taskset", "-c", "0", "nginx", "-e", "stderr", "-p", str(folder), "-c", "nginx.conf"]
    with subprocess.Popen(command) as process:
        try:
            time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1/chat/completions"
        finally:
            process.kill()


def sample(name: str, program: Path, rate: int, seconds: int, url: str, folder: Path) -> Sample:
    script = folder / name
    if name == "retrylab":
        script.write_text(STEADY.format(rate=rate, seconds=seconds))
        command = load_command(program, script, "--url", url)
    elif name == "oha":
        command = [str(program), url, "-z", f"{seconds}s", "-q", str(rate), "-w", "-c", "64", "--latency-correction"]
        command += ["--worker-threads", "1", "--no-tui", "--output-format", "json"]
        command += ["-m", "POST", "-T", "application/json", "-d", BODY]
    else:
        script.write_text(K6.format(rate=rate, seconds=seconds, url=json.dumps(url), body=json.dumps(BODY)))
        command = [str(program), "run", "--no-usage-report", "--address", "127.0.0.1:0", "--quiet", str(script)]
    finished = measure(["taskset", "-c", "1", *command])
    report, lag_ms = json.loads(finished.output), None
    if name == "retrylab":
        succeeded, lag_ms = report["policies"][0]["totals"]["succeeded"], report["timing"][0]["send_lag"]["p99"] * 1e3
    else:
        succeeded = report["statusCodeDistribution"]["200"] if name == "oha" else report
    return Sample(succeeded / seconds, finished.cpu_seconds / succeeded * 1e6, finished.peak_mb, lag_ms)


def spread(values: list[float], digits: int) -> str:
    if not values:
        return "-"
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f}-{max(values):,.{digits}f})"


def compare(cases: list[tuple[str, Path, int]], rounds: int, seconds: int, folder: Path) -> None:
    with nginx(folder) as url:
        table = [[sample(*case, seconds, url, folder) for case in cases] for _ in range(rounds)]
    print("| Generator | Asked a second | Delivered | CPU µs a request | Times the first row | Lag p99, ms | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for column, (name, _, rate) in enumerate(cases):
        own = [row[column] for row in table]
        cells = [
            f"{statistics.median(it.per_second for it in own):,.0f}",
            spread([it.microseconds for it in own], 1),
            spread([row[column].microseconds / row[0].microseconds for row in table], 2),
            spread([it.lag_ms for it in own if it.lag_ms is not None], 2),
            f"{statistics.median(it.peak_mb for it in own):.0f}",
        ]
        print(f"| {name} | {rate:,} | {' | '.join(cells)} |", flush=True)


def memory(retrylab: Path, folder: Path) -> None:
    with nginx(folder) as url:
        for seconds in [5, 60]:
            peak = sample("retrylab", retrylab, RATE, seconds, url, folder).peak_mb
            print(f"Peak memory over {RATE * seconds:,} requests: {peak:.1f} MB", flush=True)
    scenario = folder / "streams.toml"
    scenario.write_text(STREAMS)
    with serving(retrylab, scenario) as (_, url):
        finished = measure(load_command(retrylab, scenario, "--url", url))
    report = json.loads(finished.output)
    print(
        f"Streams: {report['timing'][0]['most_in_flight']:,} open at once, "
        f"{report['policies'][0]['totals']['succeeded']:,.0f} succeeded, "
        f"{finished.peak_mb:.1f} MB, exit code {finished.exit_code}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--retrylab", type=Path, required=True, help="a release build")
    parser.add_argument("--oha", type=Path, help="left out unless given")
    parser.add_argument("--k6", type=Path, help="left out unless given")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=5, help="the length of one run")
    parser.add_argument("--only", choices=["speed", "memory"])
    options = parser.parse_args()
    cases = [("retrylab", options.retrylab, RATE), ("oha", options.oha, RATE)]
    cases += [("retrylab", options.k6 and options.retrylab, K6_RATE), ("k6", options.k6, K6_RATE)]
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "memory":
            compare([case for case in cases if case[1]], options.rounds, options.seconds, Path(folder))
        if options.only != "speed":
            memory(options.retrylab, Path(folder))


if __name__ == "__main__":
    main()
