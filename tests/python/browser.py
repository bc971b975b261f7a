"""Headless Chromium, for the tests of pages."""

import contextlib
import shutil

import pytest
from playwright.sync_api import sync_playwright

PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]


@contextlib.contextmanager
def chromium(*flags):
    """Playwright's `Browser`, over the one that the system has. Skips the test if there is none."""
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        pytest.skip("there is no Chromium; on Debian, install chromium-headless-shell")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=flags) as browser:
        yield browser
