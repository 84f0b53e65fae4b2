"""Checks the structure of the source tree that docs/architecture.md describes."""

import re
from collections import Counter, defaultdict

from support.harness import ROOT

MAX_FILES_PER_DIRECTORY = 20
C_FILES = [
    path.relative_to(ROOT)
    for directory in ("common", "client", "daemon", "tests", "bench")
    for path in (ROOT / directory).rglob("*.[ch]")
]
TYPE_DEFINITION = re.compile(r"^(?:\}|typedef [^;{(]*(?:\([^;]*\))?) ?\*?\b(\w+_t);", re.MULTILINE)
INCLUDED_LAYER = re.compile(r'^#include "(field/backend|\w+)/', re.MULTILINE)

# Each layer may include its own headers and those of the layers listed for it.
BASE = {"common", "compute"}
ENGINES = BASE | {"table", "sampler", "spn", "field", "field/backend", "derive"}
DEPENDENCIES = {
    "common": set(),
    "client": {"common"},
    "compute": {"common"},
    "table": BASE,
    "sampler": BASE | {"field/backend"},
    "spn": BASE | {"table"},
    "field": BASE | {"table", "sampler", "field/backend"},
    "derive": ENGINES,
    "checkpoint": ENGINES,
    "store": BASE | {"table"},
    "http": BASE,
    "jobs": BASE | {"table", "store"},
}


def test_directories_have_at_most_20_c_files():
    counts = Counter(str(path.parent) for path in C_FILES)
    assert len(counts) > 10
    assert {name: count for name, count in counts.items() if count > MAX_FILES_PER_DIRECTORY} == {}


def test_type_names_are_defined_once():
    definitions = defaultdict(set)
    for path in C_FILES:
        if path.parts[0] not in ("tests", "bench") or path.suffix == ".h":
            for name in TYPE_DEFINITION.findall((ROOT / path).read_text()):
                definitions[name].add(str(path))
    assert definitions["error_info_t"] == {"common/error.h"}
    assert definitions["warning_list_t"] == {"common/warning.h"}
    assert {name: paths for name, paths in definitions.items() if len(paths) > 1} == {}


def test_includes_follow_the_layers():
    violations = []
    for path in C_FILES:
        layer = path.parts[path.parts[0] == "daemon"]
        if layer in DEPENDENCIES:
            included = INCLUDED_LAYER.findall((ROOT / path).read_text())
            violations += [
                (str(path), name) for name in {*included} - DEPENDENCIES[layer] - {layer}
            ]
    assert violations == []
