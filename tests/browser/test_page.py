"""Every kind of report.html, in headless Chromium. Set SCREENSHOTS to a folder to keep pictures."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
BUNDLED = sorted(path.stem for path in (HERE.parents[1] / "scenarios").glob("*.toml"))
PRESETS = sorted(path.stem for path in (HERE.parents[1] / "src/policy/presets").glob("*.toml"))
QUICK = ["--runs", 2]
REPORTS = {name: ["run", name, "--runs", 3] for name in BUNDLED} | {
    "awkward": ["run", HERE / "awkward.toml"],
    "two-policies": ["run", "midnight-batch", *QUICK, "--policy", "no-retry", "--policy", "full-jitter"],
    "twenty-policies": ["run", "midnight-batch", *QUICK, *(f"--policy={name}" for name in PRESETS[:20])],
    "sweep-lines": ["sweep", "midnight-batch", *QUICK, "--vary", "scale=0.25..1.5:0.25"],
    "sweep-heat": ["sweep", "midnight-batch", *QUICK, "--vary", "scale=0.2,0.5,1", "--vary", "server.tier=2,3,4"],
    "sweep-awkward": ["sweep", HERE / "awkward.toml", "--vary", "name=<script>,=1+1"],
}

# Text in a visible chart that leaves the picture, or lies over other text.
MISPLACED = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
    const frame = svg.getBoundingClientRect();
    if (!frame.width) return [];
    const texts = [...svg.querySelectorAll("text")].map(it => [it.textContent.trim(), it.getBoundingClientRect()]);
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.3 * a.height;
    return texts.filter(([, box], at) => box.left < frame.left - 1 || box.right > frame.right + 1
        || texts.slice(0, at).some(([, other]) => overlap(box, other))).map(([text]) => text);
})"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.mark.parametrize("name", REPORTS)
def test_page_is_quiet_self_contained_and_fits(retrylab, browser, tmp_path, name):
    retrylab(*REPORTS[name], "--out", tmp_path, codes=(0, 1))
    report = tmp_path / "report.html"
    assert report.stat().st_size < 2_000_000
    page, noise = browser.new_page(), []
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(str(error)))
    page.on("request", lambda request: request.url == report.as_uri() or noise.append(request.url))
    page.goto(report.as_uri())
    assert page.locator("script, img, iframe").count() == 0
    assert page.locator("figure").count() == len(list(tmp_path.glob("*.png"))) >= 5
    for media, width in [("screen", 1280), ("screen", 360), ("print", 718)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)
        page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(MISPLACED) == [], width
        page.evaluate("document.querySelectorAll('details').forEach(it => it.open = false)")
    page.close()
    assert noise == []


def test_the_largest_comparison_stays_under_two_megabytes(retrylab, tmp_path):
    traffic = "[[traffic]]\narrivals.poisson = '1/s'\nmodel = 'm{}'\ninput_tokens.exponential = 9e3\noutput_tokens=9\n"
    policy = "[[policy]]\nname = 'policy-{0}'\nmax_attempts = {0}\n"
    text = "duration = '6m'\nruns = 2\nserver = { rpm = 200, tpm = '2M', models = { m0 = {}, m1 = {}, m2 = {} } }\n"
    text += "".join(traffic.format(at % 3) for at in range(14)) + "".join(policy.format(at + 1) for at in range(100))
    (tmp_path / "large.toml").write_text(text)
    retrylab("run", tmp_path / "large.toml", "--out", tmp_path, "--no-robustness")
    assert (tmp_path / "report.html").stat().st_size < 2_000_000
