import os

import pytest
from hypothesis import HealthCheck, settings

from tests.stack.programs import chromium

# The clouds' libraries would look for credentials at metadata addresses.
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
os.environ |= {"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential"}

settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


@pytest.fixture
def browser():
    """A Playwright page in headless Chromium. An uncaught error in the page's scripts fails the test."""
    from playwright.sync_api import sync_playwright

    path, environment = chromium()
    errors = []
    with sync_playwright() as playwright:
        instance = playwright.chromium.launch(executable_path=path, env=environment, args=["--disable-quic"])
        page = instance.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        instance.close()
    assert not errors
