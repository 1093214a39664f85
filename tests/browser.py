"""A page in the Chromium that is on the PATH."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

WIDE, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 740}
_PATIENCE = 30_000  # milliseconds


@contextmanager
def chromium():
    """Skips the test where there is none."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def opened(browser, url, viewport=WIDE):
    """The test fails on any error in the page, and on any request to another address."""
    page, problems = browser.new_page(viewport=viewport), []

    def note(request):
        if not request.url.removeprefix("blob:").startswith((url.partition("#")[0], "data:")):
            problems.append(request.url)

    page.on("pageerror", problems.append)
    page.on("request", note)
    page.goto(url)
    try:
        yield page
    finally:
        page.close()
    assert not problems


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
