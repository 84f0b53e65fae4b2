"""Generates the screenshots in docs/images from a synthetic universe.

usage: PYTHONPATH=tests python bench/web/screenshots.py
"""

from __future__ import annotations

import io
import tempfile
from pathlib import Path

from dashboard import INPUTS, OUTPUTS
from PIL import Image

from support.browser import Dashboard, launch_chromium
from support.harness import ROOT, Client, Daemon


def create_resources(api: Client) -> None:
    box = {"size": 250, "mesh": 64}
    universe = api.run("simulate", catalogue="synthetic", box=box, trees=False)["result"]
    api.run("train", catalogue="synthetic", model="galaxies", inputs=INPUTS[:2], columns=OUTPUTS)
    chain = {"name": "cosmic-web", "catalogue": "synthetic", "box": box}
    api.post("/v1/chains", json={**chain, "tracers": universe["tracers"], "keep": 2})
    api.wait("/v1/chains/cosmic-web")


def save_screenshot(web: Dashboard, view: str, name: str, height: int) -> None:
    web.page.set_viewport_size({"width": 1200, "height": height})
    web.open(view)
    image = Image.open(io.BytesIO(web.page.screenshot()))
    small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
    small.save(ROOT / "docs" / "images" / name, optimize=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory) / "data") as daemon:
        create_resources(daemon.admin)
        with launch_chromium() as browser:
            web = Dashboard(browser, daemon.admin).sign_in()
            save_screenshot(web, 'models/galaxies?given={"M200":3e12}', "explorer.png", 780)
            web.page.emulate_media(color_scheme="dark")
            save_screenshot(web, "chains/cosmic-web/slices", "slice.png", 936)


if __name__ == "__main__":
    main()
