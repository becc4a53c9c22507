import pytest

from tests.support.agent import CAPPED_AGENT, Agent
from tests.support.browser import Page, chromium
from tests.support.cgroups import Cgroups

pytest.register_assert_rewrite("tests.guest.guest")


@pytest.fixture
def start(tmp_path):
    """Starts agents. Each must end with its `expected_status`, so no crash or finding passes."""
    agents = []

    def start_agent(*arguments, prefix=(), **options):
        agents.append(Agent(tmp_path / f"agent{len(agents)}", *arguments,
                            prefix=[*CAPPED_AGENT, *prefix], **options))
        return agents[-1].wait_until_ready()

    yield start_agent
    statuses = [agent.stop() for agent in agents]
    assert statuses == [agent.expected_status for agent in agents], [agent.log for agent in agents]


@pytest.fixture
def cgroups():
    made = Cgroups()
    yield made
    made.close()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as driver:
        yield driver


@pytest.fixture
def page(browser):
    page = Page(browser)
    yield page
    errors, text = page.script_errors(), page.text()
    browser.get("about:blank")
    assert not errors and "NaN" not in text and "undefined" not in text


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the others run beside it."""
    items.sort(key=lambda item: "200_cuts" not in item.name)


def pytest_itemcollected(item):
    """Every agent sees every cgroup."""
    if "cgroups" in item.fixturenames:
        item.add_marker("alone")
