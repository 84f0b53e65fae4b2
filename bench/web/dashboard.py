"""Times the dashboard in headless Chromium: the explorer's redraws, and plots of a large catalogue.

usage: PYTHONPATH=tests python bench/web/dashboard.py [ROWS]

Each time is measured in the page, and ends when the browser has painted the result.
"""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

import numpy as np

from support.browser import Dashboard, launch_chromium
from support.harness import Client, Daemon

INPUTS = ["GroupMass", "M200", "R200", "NumOfSubhalos"]
OUTPUTS = ["BlackHoleMass", "StellarMass", "VelDisp", "Vmax"]
REDRAW_TARGET_MILLISECONDS = 100
PLOT_TARGET_MILLISECONDS = 1000

# waitForPaint resolves with the time at which a plot other than `previous` has been painted.
PAINT_HOOK_SCRIPT = """
window.getFirstFigure = () => document.querySelector('cosmod-plot')?.figure;
window.waitForPaint = (previous) => new Promise(function poll(resolve) {
    const busy = document.querySelector('[aria-busy]');
    const changed = getFirstFigure() && getFirstFigure() !== previous;
    if (changed && !busy) setTimeout(() => resolve(performance.now()));
    else requestAnimationFrame(() => poll(resolve));
});
window.firstPainted = waitForPaint();
"""

SLIDER_SCRIPT = """async (slider) => {
    const times = [];
    for (let move = 0; move < 60; move++) {
        const start = performance.now();
        slider.value = 20 + ((37 * move) % 160);
        const result = waitForPaint(getFirstFigure());
        slider.dispatchEvent(new Event('input', { bubbles: true }));
        times.push((await result) - start);
    }
    return times;
}"""

NAVIGATION_SCRIPT = """async (hash) => {
    const start = performance.now();
    const result = waitForPaint(getFirstFigure());
    location.hash = hash;
    return (await result) - start;
}"""


def report_times(case: str, times: list[float], target: float) -> bool:
    meets_target = max(times) <= target
    status_label = "met" if meets_target else "MISSED"
    columns = f"{len(times):>5}{np.median(times):>8.0f}{max(times):>7.0f}{target:>8}"
    print(f"{case:<44}{columns} {status_label}")
    return meets_target


def time_explorer(web: Dashboard, case: str, given: dict[str, object]) -> bool:
    web.open(f"models/m?given={quote(json.dumps(given))}")
    times = web.page.get_by_role("slider", name="M200", exact=True).evaluate(SLIDER_SCRIPT)
    return report_times(f"explorer, {case}", times, REDRAW_TARGET_MILLISECONDS)


def time_plots(web: Dashboard, case: str, queries: list[str]) -> bool:
    times = [
        web.page.evaluate(NAVIGATION_SCRIPT, f"#/catalogues/large/plot?{query}")
        for query in queries
    ]
    return report_times(case, times, PLOT_TARGET_MILLISECONDS)


def time_page_loads(web: Dashboard) -> bool:
    """Measures from navigation start, with the HTTP cache disabled."""
    web.page.route("/nothing", lambda route: route.abort())  # any route disables the cache
    times = []
    for _ in range(5):
        web.page.reload()
        times.append(web.page.evaluate("firstPainted"))
    return report_times("2-D density, filtered, full page load", times, PLOT_TARGET_MILLISECONDS)


def create_resources(api: Client, rows: int) -> None:
    for name, haloes in (("small", 20000), ("large", rows)):
        api.run("simulate", catalogue=name, haloes=haloes, trees=False, field=False)
    api.run("train", catalogue="small", model="m", inputs=INPUTS, columns=OUTPUTS)
    nodes = api.get("/v1/models/m").json()["nodes"]
    stored = api.get("/v1/catalogues/large").json()["rows"]
    print(f"A model of 8 columns and {nodes} nodes, and a catalogue of {stored:,} rows")


def run_cases(web: Dashboard) -> bool:
    web.page.add_init_script(PAINT_HOOK_SCRIPT)
    web.page.reload()
    web.wait_until_loaded()
    planes = [f"x=M200&y={column}" for column in OUTPUTS]
    print(f"{'milliseconds':<44} runs  median  worst  target")
    results = [
        time_explorer(web, "one value", {"M200": 1e12}),
        time_explorer(web, "a value and a range", {"M200": 1e12, "Vmax": {"min": 150}}),
        time_explorer(
            web,
            "a value and two ranges",
            {"M200": 1e12, "Vmax": {"min": 150}, "NumOfSubhalos": {"min": 5, "max": 50}},
        ),
        time_plots(web, "histogram", [f"x={column}" for column in OUTPUTS]),
        time_plots(web, "2-D density", planes),
        time_plots(web, "2-D density, filtered", [f"{plane}&filter=z<300" for plane in planes]),
        time_page_loads(web),
    ]
    assert not web.errors, web.errors
    return all(results)


def main() -> int:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory) / "data") as daemon:
        create_resources(daemon.admin, rows)
        with launch_chromium() as browser:
            return 0 if run_cases(Dashboard(browser, daemon.admin).sign_in()) else 1


if __name__ == "__main__":
    sys.exit(main())
