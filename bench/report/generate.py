"""Generates docs/figures.md from the sections of template.md. Run it through bench/figures.

Each section of the template has one `sh` block. The section is copied to the page, followed by the
block's output and a description of the machine. Sections that are not selected keep their output.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from support.harness import ROOT

TEMPLATE_PATH = Path(__file__).with_name("template.md")
PAGE_PATH = ROOT / "docs" / "figures.md"
OUTPUT_MARKER = "<!-- output -->\n"


def split_sections(text: str) -> tuple[str, dict[str, str]]:
    """Returns the text before the first section, and each section by its title."""
    preamble, *sections = re.split(r"^(?=## )", text, flags=re.MULTILINE)
    return preamble, {section.splitlines()[0].removeprefix("## "): section for section in sections}


def describe_machine() -> str:
    cpuinfo = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    simd = "AVX-512" if "avx512f" in cpuinfo["flags"] else "no AVX-512"
    compiler = subprocess.check_output(["gcc", "-dumpfullversion"], text=True).strip()
    return (
        f"{len(os.sched_getaffinity(0))} cores of {cpuinfo['model name']} "
        f"(family {cpuinfo['cpu family']}, model {cpuinfo['model']}, {simd}), GCC {compiler}"
    )


def describe_peers(section: str) -> str:
    """Returns the versions of the packages that a `<!-- peers: VENV NAME... -->` line lists."""
    versions = []
    for line in re.findall(r"<!-- peers: (.*) -->", section):
        venv, *names = line.split()
        script = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
        output = subprocess.check_output(
            [ROOT / venv / "bin/python", "-c", script, *names], text=True
        )
        versions += [" ".join(pair) for pair in zip(names, output.split(), strict=True)]
    return f" Peers: {', '.join(versions)}." if versions else ""


def run_section(section: str) -> str:
    [script] = re.findall(r"^```sh\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
    output = subprocess.check_output(["bash", "-euc", script], cwd=ROOT, text=True)
    return f"\n{output.strip()}\n\nMeasured on {describe_machine()}.{describe_peers(section)}\n"


def main(selected_titles: list[str]) -> None:
    preamble, sections = split_sections(TEMPLATE_PATH.read_text())
    if unknown := set(selected_titles) - set(sections):
        sys.exit(f"unknown sections {sorted(unknown)}; the sections are {list(sections)}")
    _, previous_sections = split_sections(PAGE_PATH.read_text())
    outputs = {title: text.partition(OUTPUT_MARKER)[2] for title, text in previous_sections.items()}
    for title in selected_titles or sections:
        outputs[title] = run_section(sections[title])
        parts = [
            re.sub(r"<!-- peers: .*\n", "", text) + OUTPUT_MARKER + outputs[name].rstrip() + "\n\n"
            for name, text in sections.items()
            if outputs.get(name)
        ]
        PAGE_PATH.write_text((preamble + "".join(parts)).rstrip() + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
