"""Times every feature through HTTP and through cosmoctl, beside a peer or a floor.

Prints a Markdown table. With --baseline, it compares two builds of cosmod instead.
"""

import argparse
import importlib
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark import Case, Context, Floor
from measure import Result, measure_case, measure_http

from support.harness import BUILD_DIR, Daemon

Group = Callable[[Context], Iterator[Case]]

# Each area is the module AREA_cases, whose GROUPS are generators of cases.
AREAS = ["catalogue", "derived", "model", "query", "chain", "birth", "server"]
SIZES = ["small", "large"]
REFERENCE_HEADER = """\
| Feature | Input | HTTP | cosmoctl | Peak MiB | Reference | Its time | Result |
|---|---|--:|--:|--:|---|--:|---|"""
BASELINE_HEADER = """\
| Feature | Input | Baseline | This build | Ratio |
|---|---|--:|--:|--:|"""


def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e-3)
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def format_ratio(result: Result) -> str:
    """The text is bold if the case misses its target."""
    ratio = result.http_seconds / result.reference_seconds
    if isinstance(result.reference, Floor):
        text = f"{ratio:.1f}× the floor"
    else:
        text = f"{1 / ratio:,.1f}× faster" if ratio <= 1 else f"{ratio:.1f}× slower"
    return f"**{text}**" if result.required_speedup > 1 else text


def print_row(case: Case, *cells: str) -> None:
    print(f"| {' | '.join([case.feature, case.input, *cells])} |", flush=True)


@contextmanager
def open_context(size: str, build_dir: Path) -> Iterator[Context]:
    with (
        tempfile.TemporaryDirectory() as directory,
        Daemon(Path(directory, "data"), build_dir=build_dir) as daemon,
    ):
        yield Context(daemon, Path(directory), size == "large")


def is_selected(case: Case, options: argparse.Namespace) -> bool:
    if options.peers_only and isinstance(case.references[0], Floor):
        return False
    return bool(re.search(options.features, case.feature, re.IGNORECASE))


def compare_with_references(group: Group, size: str, options: argparse.Namespace) -> list[Result]:
    results = []
    with open_context(size, BUILD_DIR) as context:
        for case in group(context):
            if is_selected(case, options):
                result = measure_case(context, case)
                print_row(
                    case,
                    format_duration(result.http_seconds),
                    format_duration(result.cosmoctl_seconds),
                    f"{result.daemon_megabytes:,.0f}",
                    result.reference.name,
                    format_duration(result.reference_seconds),
                    format_ratio(result),
                )
                results.append(result)
    return results


def compare_with_baseline(group: Group, size: str, options: argparse.Namespace) -> None:
    """Alternates between the builds, so that drift in the machine's speed affects both."""
    with (
        open_context(size, options.baseline.resolve()) as baseline,
        open_context(size, BUILD_DIR) as current,
    ):
        for baseline_case, case in zip(group(baseline), group(current), strict=True):
            if is_selected(case, options):
                times = [
                    (measure_http(baseline, baseline_case), measure_http(current, case))
                    for _ in range(options.rounds)
                ]
                before, after = map(min, zip(*times, strict=True))
                print_row(case, *map(format_duration, (before, after)), f"{after / before:.2f}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--areas", nargs="+", choices=AREAS, default=AREAS)
    parser.add_argument("--groups", default="", help="a regular expression for generator names")
    parser.add_argument("--features", default="", help="a regular expression for feature names")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--peers-only", action="store_true", help="skip cases that have no peer")
    parser.add_argument("--baseline", type=Path, help="the build directory of another version")
    parser.add_argument("--rounds", type=int, default=1, help="alternations, with --baseline")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    runs = [
        (group, size)
        for area in options.areas
        for group in importlib.import_module(f"{area}_cases").GROUPS
        if re.search(options.groups, group.__name__)
        for size in options.sizes
    ]
    print(BASELINE_HEADER if options.baseline else REFERENCE_HEADER, flush=True)
    if options.baseline:
        for group, size in runs:
            compare_with_baseline(group, size, options)
        return
    results = [result for run in runs for result in compare_with_references(*run, options)]
    miss_count = sum(result.required_speedup > 1 for result in results)
    print(f"\n{miss_count} of {len(results)} cases miss the target.")


if __name__ == "__main__":
    main()
