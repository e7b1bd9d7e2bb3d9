import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSERS = ["chromium", "chromium-browser", "google-chrome"]


@pytest.fixture(scope="session")
def browser():
    names = [os.environ["CHROMIUM"]] if "CHROMIUM" in os.environ else BROWSERS
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.fail("Chromium was not found: install it, or set CHROMIUM to its path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a file offline and wait for its mathematics; `page.failed` lists failed requests."""
    context = browser.new_context(offline=True)

    def open_page(path, width=1280, query=""):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 844})
        page.failed = []
        page.on("requestfailed", lambda request: page.failed.append(request.url))
        page.goto(path.as_uri() + query)
        page.evaluate("window.MathJax?.startup?.promise")
        return page

    yield open_page
    context.close()
