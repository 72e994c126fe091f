"""Measures `retrylab serve` beside nginx and vidaimock. Linux, two cores, loopback only.

    python3 benches/serve/compare.py --retrylab target/release/retrylab [--vidaimock PATH]

Servers run on core 0 and wrk on core 1. Each round visits every case, so that a machine whose
speed drifts treats them alike, and ratios are taken within a round.
"""

import argparse
import contextlib
import json
import re
import resource
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
CHAT = "/v1/chat/completions"
INSTANT = 'latency = { first_token = "0s", per_token = "0s", refusal = "0s" }'
SETTINGS = {
    # Every limit is evaluated, and none is reached.
    "retrylab": f'rpm = "100M"\ntpm = "10000B"\nramp.floor = "10000B"\n{INSTANT}',
    "refusing": f'rpm = 1\ntpm = "1M"\n{INSTANT}',
    "slow": 'tier = "unlimited"\nlatency = { first_token = "0s", per_token = "1s" }\ndefault_output_tokens = 250',
}
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{ worker_connections 1024; }}
http {{
  access_log off; keepalive_requests 100000000; client_max_body_size 0;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen {address}; default_type application/json; location / {{ return 200 '{reply}'; }} }}
}}
"""


def prose(length: int) -> str:
    sentence = 'Please summarise the "quarterly" report, and list what changed since the last one.\n'
    return (sentence * (length // len(sentence) + 1))[:length]


def chat(length: int, **more: object) -> dict[str, object]:
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": prose(length)}]
    return {"model": "gpt-6-astra", "messages": messages, **more}


@dataclass(frozen=True)
class Case:
    name: str
    path: str
    body: dict[str, object]
    servers: tuple[str, ...] = ("retrylab", "vidaimock")


EMBEDDING: dict[str, object] = {"model": "text-embedding-3-small", "input": prose(900)}
CASES = [
    Case("chat, 1 KB", CHAT, chat(870), ("nginx", "retrylab", "refusing", "vidaimock")),
    Case("chat, streamed", CHAT, chat(870, stream=True)),
    Case("responses, 1 KB", "/v1/responses", {"model": "gpt-6-astra", "input": prose(930)}),
    Case("embeddings, float", "/v1/embeddings", EMBEDDING),
    Case("embeddings, base64", "/v1/embeddings", {**EMBEDDING, "encoding_format": "base64"}),
    Case("chat, 1 MB", CHAT, chat(1_000_000), ("nginx", "retrylab", "vidaimock")),
]


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    seconds_to_ready: float

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def resident_mb(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * resource.getpagesize() / 1e6


@dataclass(frozen=True)
class Sample:
    requests: int
    microseconds: float
    reply_bytes: float
    resident_mb: float


def wait_until_answering(port: int) -> None:
    for _ in range(10_000):
        with contextlib.suppress(ConnectionError), socket.create_connection((HOST, port), 10) as probe:
            probe.sendall(b"GET /healthz HTTP/1.1\r\nhost: bench\r\n\r\n")
            if probe.recv(1):
                return
        time.sleep(0.001)
    raise TimeoutError(f"nothing answered on port {port}")


@dataclass(frozen=True)
class Bench:
    retrylab: str
    vidaimock: str | None
    folder: Path

    def command(self, name: str, port: int) -> list[str]:
        config = self.folder / f"{name}.toml"
        if name == "vidaimock":
            options = ["--host", HOST, "--port", str(port), "--workers", "1", "--mode", "benchmark"]
            return [str(self.vidaimock), *options]
        if name == "nginx":
            config = self.folder / "nginx.conf"
            config.write_text(NGINX.format(address=f"{HOST}:{port}", reply=json.dumps({"text": "x" * 337})))
            return ["nginx", "-e", "stderr", "-p", str(self.folder), "-c", str(config)]
        config.write_text(f"[server]\n{SETTINGS[name]}\n")
        return [self.retrylab, "serve", str(config), "--listen", f"{HOST}:{port}"]

    @contextlib.contextmanager
    def serving(self, name: str) -> Iterator[Server]:
        with socket.create_server((HOST, 0)) as spare:
            port = spare.getsockname()[1]
        command = ["taskset", "-c", "0", *self.command(name, port)]
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL) as process:
            try:
                wait_until_answering(port)
                yield Server(process.pid, port, time.perf_counter() - began)
            finally:
                process.kill()

    def load(self, server: Server, case: Case, seconds: int, refusing: bool = False) -> Sample:
        script = self.folder / "post.lua"
        script.write_text(
            f'wrk.method = "POST"\nwrk.body = [==[{json.dumps(case.body)}]==]\n'
            'wrk.headers["Content-Type"] = "application/json"\n'
            'wrk.headers["Authorization"] = "Bearer sk-bench"\n'
            'function done(s) print("total", s.requests, s.bytes, s.errors.status) end\n'
        )
        url = f"http://{HOST}:{server.port}{case.path}"
        wrk = ["taskset", "-c", "1", "wrk", "-t1", "-c64", f"-d{seconds}s", "-s", str(script), url]
        before = server.cpu_seconds()
        report = subprocess.run(wrk, check=True, capture_output=True, text=True).stdout
        used = server.cpu_seconds() - before
        requests, size, refused = map(int, re.findall(r"total\t(\d+)\t(\d+)\t(\d+)", report)[0])
        if requests == 0 or (refused < requests - 2 if refusing else refused > 0):
            raise RuntimeError(f"{case.name}: unexpected replies\n{report}")
        return Sample(requests, used / requests * 1e6, size / requests, server.resident_mb())


def spread(values: list[float], digits: int) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}-{max(values):.{digits}f})"


def compare(bench: Bench, cases: list[Case], rounds: int, seconds: int) -> None:
    print("| Request | Server | CPU µs a request | Times retrylab's | Reply bytes | Resident MB |")
    print("|---|---|--:|--:|--:|--:|")
    for case in cases:
        names = [name for name in case.servers if name != "vidaimock" or bench.vidaimock]
        samples: dict[str, list[Sample]] = {name: [] for name in names}
        with contextlib.ExitStack() as stack:
            servers = {name: stack.enter_context(bench.serving(name)) for name in names}
            for duration in [1] + [seconds] * rounds:
                for name, server in servers.items():
                    samples[name].append(bench.load(server, case, duration, name == "refusing"))
        for name, (_warm_up, *own) in samples.items():
            pairs = zip(own, samples["retrylab"][1:], strict=True)
            ratios = [theirs.microseconds / ours.microseconds for theirs, ours in pairs]
            print(
                f"| {case.name} | {name} | {spread([it.microseconds for it in own], 1)} "
                f"| {spread(ratios, 2)} | {own[-1].reply_bytes:.0f} | {own[-1].resident_mb:.1f} |",
                flush=True,
            )


def memory_over_a_million_requests(bench: Bench) -> None:
    with bench.serving("retrylab") as server:
        samples = [bench.load(server, CASES[0], 2)]
        while sum(it.requests for it in samples[1:]) < 1_000_000:
            samples.append(bench.load(server, CASES[0], 5))
    first, total = samples[0], sum(it.requests for it in samples)
    print(f"Resident: {first.resident_mb:.1f} MB after {first.requests:,} requests, ", end="")
    print(f"{samples[-1].resident_mb:.1f} MB after {total:,}")


def memory_of_open_streams(bench: Bench, count: int) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    body = json.dumps(chat(870, stream=True))
    request = f"POST {CHAT} HTTP/1.1\r\nhost: bench\r\ncontent-length: {len(body)}\r\n\r\n{body}"
    with bench.serving("slow") as server, contextlib.ExitStack() as stack:
        streams = []
        for _ in range(count):
            streams.append(stack.enter_context(socket.create_connection((HOST, server.port), 30)))
            streams[-1].sendall(request.encode())
        if not all(stream.recv(4096).startswith(b"HTTP/1.1 200") for stream in streams):
            raise RuntimeError("a stream was refused")
        time.sleep(10)
        print(f"Resident with {count:,} open streams: {server.resident_mb():.1f} MB")


def time_to_ready(bench: Bench) -> None:
    milliseconds = []
    for _ in range(20):
        with bench.serving("retrylab") as server:
            milliseconds.append(server.seconds_to_ready * 1000)
    print(f"From start to the first reply: {spread(milliseconds, 1)} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--retrylab", type=Path, required=True, help="a release build")
    parser.add_argument("--vidaimock", type=Path, help="left out unless given")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=3, help="the length of one run")
    parser.add_argument("--only", default="", help="part of a request's name, or `memory`")
    options = parser.parse_args()
    vidaimock = str(options.vidaimock.resolve()) if options.vidaimock else None
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(str(options.retrylab.resolve()), vidaimock, Path(folder))
        if cases := [case for case in CASES if options.only in case.name]:
            compare(bench, cases, options.rounds, options.seconds)
        if options.only in ("", "memory"):
            memory_over_a_million_requests(bench)
            memory_of_open_streams(bench, 10_000)
            time_to_ready(bench)


if __name__ == "__main__":
    main()
