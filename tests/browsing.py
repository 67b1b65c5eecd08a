"""The workbench in real browsers."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.running import wait_until

PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
# Its panel of downloads would take the focus from the page.
_FIREFOX = {"channel": "moz-firefox", "firefox_user_prefs": {"browser.download.alwaysOpenPanel": False}}
ROWS = ".links li"
expect.set_options(timeout=30_000)


@contextmanager
def launched(name="chromium"):
    if not (program := next(filter(None, map(shutil.which, PROGRAMS[name])), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on the PATH")
    options = {"executable_path": program} | (_FIREFOX if name == "firefox" else {})
    with (
        tempfile.TemporaryDirectory() as folder,
        sync_playwright() as playwright,
        getattr(playwright, name).launch(downloads_path=folder, **options) as browser,
    ):
        browser.downloads = Path(folder)
        yield browser


@contextmanager
def profile(browser, **options):
    """Gives a function that opens a tab. No script may fail, and no other host may be asked."""
    context, problems = browser.new_context(viewport={"width": 1180, "height": 720}, **options), []

    def open_tab(server, address=""):
        page, own = context.new_page(), (server.url, "data:", "blob:")
        page.on("console", lambda said: "Content Security" in said.text and problems.append(said.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.goto(f"{server.url}/{address}")
        return page

    yield open_tab
    context.close()
    assert problems == [], problems


def picture(page, name):
    """For looking at: set QASE_SCREENSHOTS to a folder."""
    if folder := os.environ.get("QASE_SCREENSHOTS"):
        for width in (390, 1180):
            page.set_viewport_size({"width": width, "height": 720})
            page.screenshot(path=Path(folder) / f"{name}-{width}.png")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def type_query(page, query):
    page.locator(".CodeMirror").evaluate("(editor, query) => editor.CodeMirror.setValue(query)", query)


def typed_query(page):
    return page.locator(".CodeMirror").evaluate("editor => editor.CodeMirror.getValue()")


def ask(page, query):
    type_query(page, query)
    button(page, "Run").click()


def downloaded(page, name):
    """It watches the folder, since Firefox reports no event for a file that the page has made itself."""
    before = set((folder := page.context.browser.downloads).iterdir())

    def arrived():
        return [
            each
            for each in set(folder.iterdir()) - before
            if each.suffix not in (".part", ".crdownload") and each.stat().st_size
        ]

    button(page, name).click()
    wait_until(arrived)
    return arrived()[0].read_text()


def keys_of(page):
    expect(page.locator(ROWS).first).to_be_visible()
    return page.locator(ROWS).evaluate_all("rows => rows.map(row => row.dataset.link)")


def judge(page, letters):
    """From the first row on."""
    expect(page.locator(ROWS).first).to_be_focused()
    page.keyboard.type(letters)


def expect_counts(page, accepted, rejected):
    expect(page.locator("#verdict-counts")).to_contain_text(f"{accepted:,} accepted, {rejected:,} rejected.")
