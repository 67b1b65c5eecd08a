import pytest

from tests.browsing import launched, profile
from tests.running import Server


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture
def open_tab(browser):
    with profile(browser) as open_tab:
        yield open_tab


@pytest.fixture
def judging(records, tmp_path):
    """A server with no verdicts yet."""
    with Server(*records, "--verdicts", tmp_path / "verdicts.txt") as server:
        yield server
