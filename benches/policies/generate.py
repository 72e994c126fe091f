"""Seeded scenarios in which waiting can help, for trying policies on traffic nobody picked."""

import random
from dataclasses import dataclass

TIERS = {
    "tier-1": (500, 500_000),
    "tier-2": (5_000, 1_000_000),
    "tier-3": (5_000, 2_000_000),
    "tier-4": (10_000, 4_000_000),
    "tier-5": (15_000, 40_000_000),
}
LIMITERS = ["bucket", "fixed-window", "sliding-window"]
BOUNDS = ["rpm", "tpm", "ramp"]
CLIENTS = [1, 2, 5, 12, 30, 80, 200, 500]


@dataclass(frozen=True)
class Generated:
    """A scenario without policies."""

    name: str
    text: str


def generate(number: int) -> Generated:
    """Consecutive numbers go through every pairing of binding limit and limiter."""
    rng = random.Random(number)
    bound, limiter = BOUNDS[number % 3], LIMITERS[number // 3 % 3]
    hints = rng.choice(["seconds", "seconds", "milliseconds", "none", "none"])
    output = rng.choice([50, 150, 300, 600])
    server = [f'limiter = "{limiter}"', f'retry_after = "{hints}"']
    if bound == "rpm":
        tier, size = rng.choice(["tier-1", "tier-1", "tier-5"]), rng.choice([40, 100, 250])
        per_minute = float(TIERS[tier][0])
        server.append("ramp = { enabled = false }")
    elif bound == "tpm":
        tier, size = rng.choice(["tier-1", "tier-2"]), rng.choice([1_200, 3_000, 8_000, 20_000])
        per_minute = TIERS[tier][1] / (size + output)
    else:
        tier, size = rng.choice(["tier-4", "tier-5"]), rng.choice([1_000, 2_000, 6_000])
        floor = rng.choice([300_000, 500_000, 1_000_000, 1_000_000, 2_000_000])
        per_minute = floor / size
        server.append(f"ramp = {{ floor = {floor} }}")
    server.append(f'tier = "{tier}"')
    server.append(f"overload = {{ probability = {rng.choice([0, 0, 0.01])} }}")

    clients, minutes = rng.choice(CLIENTS), rng.choice([4, 8, 12, 20])
    seconds_per_job = 0.75 + 0.015 * output
    # Slots as a multiple of those that just keep the limit busy; None is unlimited.
    surplus = rng.choice([1.3, 2, 4, 10, 30, None])
    traffic = [f"clients = {clients}", f"output_tokens = {output}"]
    slots = "any"
    if surplus is not None:
        slots = str(max(1, round(per_minute / 60 * seconds_per_job * surplus / clients)))
        traffic.append(f"concurrency = {slots}")
    varied = f"{{ lognormal = {{ median = {round(size * 0.78)}, p99 = {size * 4} }} }}"
    traffic.append(f"input_tokens = {rng.choice([str(size), varied])}")

    shape = rng.choice(["burst", "burst", "burst", "deploy", "surge"])
    top = []
    if shape == "burst":
        traffic.append(f"arrivals = {{ burst = {{ count = {round(per_minute * minutes)} }} }}")
    elif shape == "deploy":
        top.append(f'duration = "{minutes * 2}m"')
        traffic.append(f'arrivals = {{ poisson = "{per_minute * 0.6:.1f}/min" }}')
        traffic.append(f'clients_start = "{minutes}m"')
    else:
        calm, peak = f'"{per_minute * 0.5:.1f}/min"', f'"{per_minute * 2.5:.1f}/min"'
        points = [f'["0s", {calm}]', f'["{minutes * 20}s", {peak}]', f'["{minutes}m", {calm}]']
        traffic.append(f"arrivals = {{ profile = [{', '.join(points)}] }}")

    name = f"{number} {bound} {limiter} {shape} {clients}x{slots} hints={hints}"
    lines = [f'name = "{name}"', *top, "[server]", *server, "[[traffic]]", *traffic]
    return Generated(name, "\n".join(lines) + "\n")
