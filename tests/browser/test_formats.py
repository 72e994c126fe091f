"""The other outputs, read by parsers that are not ours."""

import csv
import json
import re
import subprocess
import tomllib
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
NAMES = [policy["name"] for policy in tomllib.loads((HERE / "awkward.toml").read_text())["policy"]]
SHOWN = {name.replace("\a", r"\u{7}").replace("\x1b", r"\u{1b}").replace("\n", r"\n") for name in NAMES}


@pytest.fixture(scope="module")
def report(retrylab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    retrylab("run", HERE / "awkward.toml", "--out", folder, "--junit", folder / "junit.xml", codes=(1,))
    return folder


def test_markdown_shows_each_name_in_a_cell_of_its_own(report):
    html = MarkdownIt("commonmark").enable("table").render((report / "summary.md").read_text())
    assert SHOWN <= {unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", html)}
    tags = set(re.findall(r"<(\w+)", html))
    assert not tags & {"script", "img", "a", "em", "h1", "ol"} and html.count("</details>") == 1


def test_junit_and_every_chart_are_well_formed(report):
    cases = ElementTree.parse(report / "junit.xml").findall(".//testcase[failure]")
    assert {case.get("name") for case in cases} == {f"{name}: attempts < 1" for name in SHOWN}
    for chart in report.glob("*.svg"):
        tags = {element.tag.split("}")[1] for element in ElementTree.parse(chart).iter()}
        assert tags <= {"svg", "title", "rect", "text", "polyline", "polygon", "circle"}


def test_csv_has_no_formula_and_adds_up_to_the_json(report):
    rows = list(csv.DictReader((report / "timeline.csv").open()))
    assert not any(row["policy"].startswith(tuple("=+-@")) for row in rows)
    policies = json.loads((report / "results.json").read_text())["policies"]
    assert [policy["name"] for policy in policies] == NAMES
    for column, metric in [("arrivals", "jobs"), ("successes", "succeeded"), ("wasted_retries", "wasted_retries")]:
        assert sum(float(row[column]) for row in rows) == pytest.approx(sum(it["totals"][metric] for it in policies))


@pytest.fixture(scope="module")
def validator(retrylab):
    schema = json.loads(retrylab("schema"))
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.mark.parametrize("path", [*sorted((ROOT / "scenarios").glob("*.toml")), ROOT / "src/cli/starter.toml"], ids=str)
def test_schema_accepts_each_bundled_scenario(validator, path):
    validator.validate(tomllib.loads(path.read_text()))


def test_schema_accepts_each_preset(validator):
    presets = (ROOT / "src/policy/presets").glob("*.toml")
    validator.validate({"policy": [tomllib.loads(path.read_text()) for path in presets]})


@pytest.mark.parametrize("text", ['duraton = "1m"', 'server.limiter = "leaky"', "policy = [{ backoff = { bas = 1 } }]"])
def test_schema_refuses_mistakes(validator, text):
    assert not validator.is_valid(tomllib.loads(text))


def test_the_documented_workflow_passes_actionlint():
    [workflow] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    subprocess.run(["actionlint", "-"], input=workflow, text=True, check=True)


def test_bash_completes_an_option(retrylab):
    ask = "COMP_WORDS=(retrylab sweep --va); COMP_CWORD=2; _retrylab retrylab --va sweep; echo $COMPREPLY"
    done = subprocess.run(["bash"], input=retrylab("completions", "bash") + ask, capture_output=True, text=True)
    assert done.stdout == "--vary\n"
