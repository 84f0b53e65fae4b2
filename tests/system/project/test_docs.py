"""Runs the commands in the documentation, each page against a new daemon as its administrator.

A page's `sh` blocks run in order in one shell, and its `python` blocks in one interpreter. A block
that follows a line `<!-- not run: REASON -->` is skipped. To check another page, add it to PAGES.
"""

import json
import os
import re
import subprocess
import sys
from string import Template

import pytest

from support.harness import COSMOCTL, COSMOD, ROOT, Client
from support.tools import require_programs

# Maps each page to the external programs that it calls.
PAGES = {
    "README.md": [],
    "docs/clustering.md": [],
    "docs/cosmoctl.md": ["jq"],
    "docs/storage.md": ["curl", "jq"],
    "docs/units.md": ["curl"],
    "docs/guides/curl.md": ["curl", "jq"],
    "docs/guides/painting.md": [],
    "docs/guides/python.md": [],
    "docs/guides/survey.md": [],
    "docs/guides/topcat.md": ["stilts"],
}
INTERPRETERS = {
    "sh": ["bash", "-euo", "pipefail", "-c"],
    "python": [sys.executable, "-c"],
}
BLOCK = re.compile(r"^(<!-- not run: .*\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)


def run_page(page, daemon, directory):
    environment = daemon.admin.get_environment() | {
        "PATH": os.pathsep.join([str(COSMOCTL.parent), str(COSMOD.parent), os.environ["PATH"]]),
        "XDG_CONFIG_HOME": str(directory / "config"),
        "no_proxy": "*",
    }
    scripts = {}
    for skip_marker, language, code in BLOCK.findall(page.read_text()):
        if language in INTERPRETERS and not skip_marker:
            scripts[language] = scripts.get(language, "") + code
    assert scripts, f"{page} has no runnable block"
    for language, script in scripts.items():
        command = [*INTERPRETERS[language], script]
        result = subprocess.run(command, cwd=directory, env=environment, stdin=subprocess.DEVNULL)
        assert result.returncode == 0, f"a {language} block of {page} failed"


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_page_commands_succeed(page, start_daemon, tmp_path):
    require_programs(*PAGES[page])
    run_page(ROOT / page, start_daemon(), tmp_path)


def test_failing_command_is_detected(daemon, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```sh\ncosmoctl rows absent | cat\n```\n\n```sh\ntrue\n```\n")
    with pytest.raises(AssertionError, match="failed"):
        run_page(page, daemon, tmp_path)


def test_grafana_panel_queries_return_flat_rows(start_daemon, tmp_path):
    daemon = start_daemon()
    run_page(ROOT / "docs/guides/grafana.md", daemon, tmp_path)
    grafana = Client(daemon, "admin", (tmp_path / "grafana.token").read_text().strip())
    dashboard = json.loads((ROOT / "docs/guides/grafana-dashboard.json").read_text())
    variables = {
        variable["name"]: variable["query"] for variable in dashboard["templating"]["list"]
    }
    for panel in dashboard["panels"]:
        (query,) = panel["targets"]
        response = grafana.get(Template(query["url"]).substitute(variables)).json()
        rows = response[query["root_selector"]] if query["root_selector"] else response
        assert rows, panel["title"]
        for column in query["columns"]:
            expected_type = (int, float) if column["type"] == "number" else str
            assert all(isinstance(row[column["selector"]], expected_type) for row in rows), column
        if panel["type"] == "trend":
            x_values = [
                row[Template(panel["options"]["xField"]).substitute(variables)] for row in rows
            ]
            assert x_values == sorted(set(x_values)), (
                "a trend's x values must be strictly increasing"
            )
