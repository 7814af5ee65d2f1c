"""A browser on each module's own `server`, and a page that fails its test on any fault."""

import pytest
from playwright.sync_api import expect

from tests.viewer.viewer_kit import PATIENCE_MS, OutsideJury, Watch, chromium

expect.set_options(timeout=PATIENCE_MS)


# Playwright holds the thread's event loop, so it must be gone before any async test runs.
@pytest.fixture(scope="module")
def browser(chromium_path):
    with chromium(chromium_path) as launched:
        yield launched


@pytest.fixture(scope="module")
def jury(server):
    return OutsideJury(server)


@pytest.fixture
def watched(browser, server):
    size = {"width": 1280, "height": 800}
    with browser.new_context(base_url=server.url, viewport=size, timezone_id="UTC") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        watch = Watch(page, server)
        yield page, watch
        assert watch.faults == []


@pytest.fixture
def page(watched):
    return watched[0]


@pytest.fixture
def watch(watched):
    return watched[1]
