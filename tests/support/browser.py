"""Drives the dashboard in headless Chromium, for tests and benchmarks."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, ConsoleMessage, Locator, expect, sync_playwright

from support.harness import Client

CHROMIUM = os.environ.get("CHROMIUM", "/usr/bin/chromium")
TIMEOUT_MILLISECONDS = 60_000
expect.set_options(timeout=TIMEOUT_MILLISECONDS)


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


class Dashboard:
    """A browser page for `user`. `errors` collects its console errors and warnings."""

    def __init__(self, browser: Browser, user: Client, **options: Any) -> None:
        self.user = user
        self.errors: list[str] = []
        self.page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, **options})
        self.page.set_default_timeout(TIMEOUT_MILLISECONDS)
        self.page.on("console", self.record_console_message)
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        self.page.goto(user.daemon.url)

    def record_console_message(self, message: ConsoleMessage) -> None:
        if message.type in ("error", "warning"):
            self.errors.append(f"{message.text} {message.location['url']}")

    def sign_in(self) -> Dashboard:
        self.get_field("Token").fill(self.user.token or "")
        self.page.keyboard.press("Enter")
        self.page.get_by_role("heading", name="Overview").wait_for()
        return self

    def open(self, view: str) -> None:
        """Navigates to `view`, such as "models/m/circuit", and waits for it to load."""
        self.page.evaluate(
            """(hash) => {
                history.pushState(null, '', hash);
                dispatchEvent(new Event('hashchange'));
            }""",
            f"#/{view}",
        )
        self.wait_until_loaded()

    def wait_until_loaded(self) -> None:
        expect(self.page.locator("[inert], [aria-busy], .loading")).to_have_count(0)

    def get_field(self, label: str) -> Locator:
        """Returns the input or select element that has `label`."""
        return self.page.locator(f"span:text-is({json.dumps(label)}) + :is(input, select)")

    def click_button(self, name: str) -> None:
        """Clicks the button `name`, in the dialog if one is open."""
        dialog = self.page.get_by_role("dialog")
        container = dialog if dialog.count() else self.page
        container.get_by_role("button", name=name, exact=True).click()

    def click_link(self, name: str) -> None:
        self.page.locator("main").get_by_role("link", name=name, exact=True).first.click()

    def get_figures(self) -> list[Any]:
        """Returns the `figure` object of each plot on the page."""
        return self.page.locator("cosmod-plot").evaluate_all("(all) => all.map((p) => p.figure)")
