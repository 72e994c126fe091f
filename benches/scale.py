"""Times each command on a small input, a usual one and one ten times as large. Linux, loopback only.

    python3 benches/scale.py --retrylab target/release/retrylab [--only WORD]

A last column near 10 means that the cost grows as the job does, and near 1 that it does not grow.
"""

import argparse
import datetime
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

SERVER = 'server = { tier = "tier-5", overload.probability = "1%" }\n'
SIZES = (
    "input_tokens.lognormal = { median = 900, p99 = 6000 }\noutput_tokens.lognormal = { median = 200, p99 = 1000 }\n"
)
SDK = '[[policy]]\npreset = "openai-python"\n'
QUIET = ["--no-report", "--format", "json"]


@dataclass(frozen=True)
class Case:
    name: str
    usual: int
    # From a size to the arguments, writing any files into the working folder.
    prepare: Callable[[int, Path], list[str]]


def traffic(arrivals: str, more: str = "") -> str:
    return f"[[traffic]]\narrivals.{arrivals}\n{SIZES}{more}\n"


def steady(jobs: int, more: str = "") -> str:
    """At Tier 5's limit of 15,000 requests a minute."""
    return f'duration = "{jobs * 4}ms"\nruns = 1\n{SERVER}' + traffic('poisson = "250/s"', more)


def command(verb: str, text: Callable[[int], str], *options: str) -> Callable[[int, Path], list[str]]:
    def prepare(size: int, folder: Path) -> list[str]:
        (folder / "s.toml").write_text(text(size))
        return [verb, "s.toml", *(option.format(size) for option in options)]

    return prepare


def rows(count: int) -> Iterator[tuple[int, int, int]]:
    """Milliseconds, input and output."""
    dice, now = random.Random(1), 0
    for _ in range(count):
        now += dice.getrandbits(4)
        yield now, 1 + dice.getrandbits(13), 1 + dice.getrandbits(9)


def azure(count: int) -> Iterator[str]:
    yield "TIMESTAMP,ContextTokens,GeneratedTokens\n"
    start = datetime.datetime(2026, 3, 1)
    for at, given, made in rows(count):
        yield f"{start + datetime.timedelta(milliseconds=at):%Y-%m-%d %H:%M:%S.%f}0,{given},{made}\n"


def plain(count: int) -> Iterator[str]:
    for at, given, made in rows(count):
        yield f'{{"time_ms": {at}, "input_tokens": {given}, "output_tokens": {made}}}\n'


def mooncake(count: int) -> Iterator[str]:
    """With 24 hashes a row on average, as in the published file."""
    hashes = [json.dumps(list(range(100_000, 100_001 + length))) for length in range(47)]
    for at, given, made in rows(count):
        yield f'{{"timestamp": {at}, "input_length": {given}, "output_length": {made}, '
        yield f'"hash_ids": {hashes[given % len(hashes)]}}}\n'


def reading(lines: Callable[[int], Iterator[str]]) -> Callable[[int, Path], list[str]]:
    """Every row is read, checked and sorted, and almost none is simulated."""

    def prepare(size: int, folder: Path) -> list[str]:
        with (folder / "trace").open("w") as file:
            file.writelines(lines(size))
        text = f'{SERVER}[[traffic]]\narrivals.trace = {{ file = "trace", until = "1s" }}\n{SDK}'
        return command("run", lambda _: text, *QUIET)(size, folder)

    return prepare


def policies(count: int) -> str:
    return "".join(f'[[policy]]\nname = "p{at}"\nmax_attempts = {at + 1}\n' for at in range(count))


def kinds(count: int) -> str:
    return f'duration = "1m"\n{SERVER}' + traffic('poisson = "10/s"') * count + SDK


def incidents(count: int) -> str:
    each = ", ".join(f'{{ at = "{at * 3}s", lasting = "1s", error = "overloaded" }}' for at in range(count))
    return (steady(1_000_000) + SDK).replace('"1%" }', f'"1%", incident = [{each}] }}')


def backlog(count: int, more: str = "", policy: str = '[[policy]]\npreset = "recommended"\n') -> str:
    return f"runs = 1\n{SERVER}" + traffic(f"burst.count = {count}", more) + policy


def batches(count: int) -> str:
    return backlog(count, "deferrable = true", '[[policy]]\nname = "batch"\nbatch.chunk = 5000\n')


def live(count: int) -> str:
    server = 'server = { tier = "unlimited", latency = { first_token = "0s", per_token = "0s" } }\n'
    return f'duration = "{count // 10}ms"\n{server}' + traffic('constant = "10000/s"') + SDK


CASES = [
    Case("`run`: jobs", 2_160_000, command("run", lambda n: steady(n) + SDK)),
    Case("`run`: a backlog", 100_000, command("run", backlog)),
    Case("`run`: jobs in small batches", 100_000, command("run", batches)),
    Case("`run`: clients", 100_000, command("run", lambda n: steady(1_000_000, f"clients = {n}") + SDK)),
    Case("`run`: seeds", 1_000, command("run", lambda _: steady(1_000) + policies(2), "--runs={}")),
    Case("`run`: policies", 10, command("run", lambda n: steady(10_000) + policies(n), "--runs=10")),
    Case("`run`: kinds of traffic", 25, command("run", kinds)),
    Case("`run`: incidents", 100, command("run", incidents)),
    Case("`run --attempts`: jobs", 500_000, command("run", lambda n: steady(n) + SDK, "--attempts=a", *QUIET)),
    Case("`run`: rows of CSV, Azure's form", 1_000_000, reading(azure)),
    Case("`run`: rows of plain JSON Lines", 1_000_000, reading(plain)),
    Case("`run`: rows of JSON Lines, Mooncake's form", 1_000_000, reading(mooncake)),
    Case("`sweep`: points", 200, command("sweep", lambda _: steady(2_000) + policies(2), "--vary=seed=1..{}:1")),
    Case("`load`: requests", 20_000, command("load", live)),
]


def measure(retrylab: Path, arguments: list[str], folder: Path) -> tuple[float, float, float]:
    """Wall and CPU seconds, and peak MB."""
    timed = ["time", "--quiet", "--format=%U %S %M", "--output=usage", "timeout", "120", str(retrylab), *arguments]
    started = time.monotonic()
    finished = subprocess.run(timed, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    wall = time.monotonic() - started
    assert finished.returncode == 0, f"{arguments}: exit {finished.returncode}\n{finished.stderr}"
    user, system, kilobytes = map(float, (folder / "usage").read_text().split())
    return wall, user + system, kilobytes * 1024 / 1e6


def median_of(rounds: int, retrylab: Path, case: Case, size: int) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        arguments = case.prepare(size, Path(name))
        samples = [measure(retrylab, arguments, Path(name)) for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--retrylab", type=Path, required=True, help="a release build")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="a word of the cases to run")
    options = parser.parse_args()
    retrylab = options.retrylab.resolve()
    print("| What grows | Size | A hundredth | That size | Ten times | CPU, ten times | Peak MB | Growth |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for case in (case for case in CASES if options.only in case.name):
        sizes = [max(case.usual // 100, 1), case.usual, case.usual * 10]
        small, usual, large = (median_of(options.rounds, retrylab, case, size) for size in sizes)
        times = " | ".join(f"{seconds:.2f} s" for seconds in [small[0], usual[0], large[0], large[1]])
        print(f"| {case.name} | {case.usual:,} | {times} | {large[2]:.0f} | {large[0] / usual[0]:.1f} |", flush=True)
    for words in ["--help", "list", "show midnight-batch", "schema", "completions bash", "init new.toml"]:
        if options.only in words:
            with tempfile.TemporaryDirectory() as name:
                print(f"`{words}`: {measure(retrylab, words.split(), Path(name))[0] * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
