import pytest

from tests.support.agent import run
from tests.support.machine import Machine

FLEET = """
overrides:
  - match: {hostname: "db-*"}
    set: {labels: {role: db}, collectors: {counters: [page-faults]}}
  - match: {hostname: [db-1, web-1], cpu: "zen[45]"}
    set:
      labels: {site: ""}
      collectors: {ibs: {fetch: {enabled: true}}, counters: [cs]}
  - {match: {cpu: amd}, set: {window: 5s}}
labels: {site: a, role: any}
collectors: {ibs: {fetch: {period: 524288}}}
"""


def effective(text, *flags):
    result = run("check-config", *flags, "-", input=text)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize("host, cpu, labels, fetch, counters, window", [
    ("web-2", "intel", "site: a, role: any", "false", "auto", "1s"),
    ("db-1", "zen3", "site: a, role: db", "false", "[page-faults]", "5s"),
    ("DB-1.example.org", "zen4", "role: db", "true", "[cs]", "5s"),
    ("web-1", "zen5", "role: any", "true", "[cs]", "5s"),
    ("web-10", "zen5", "site: a, role: any", "false", "auto", "5s")])
def test_each_that_matches_applies_in_order_maps_merge_and_lists_replace(host, cpu, labels, fetch,
                                                                         counters, window):
    assert effective(FLEET, f"--host.name={host}", f"--cpu={cpu}") == effective(
        f"window: {window}\nlabels: {{{labels}}}\n"
        f"collectors: {{ibs: {{fetch: {{period: 524288, enabled: {fetch}}}}}, "
        f"counters: {counters}}}")


def test_the_agent_matches_its_own_name_and_processor(start, tmp_path):
    machine = Machine(tmp_path / "machine")
    agent = start("--host.name=db-1", *machine.flags, config=FLEET, env=machine.env)
    assert agent.status()["host"]["labels"] == {"role": "db"}
    assert effective(FLEET, "--host.name=db-1", machine.flags[1]) == \
        effective(FLEET, "--host.name=db-1", "--cpu=zen4")


@pytest.mark.parametrize("entry, cause", [
    ("{match: {hostname: nobody}, set: {windw: 1s}}", '1:47: unknown key "windw"'),
    ("{match: {hostname: nobody}, set: {window: 2h}}", "window: "),
    ("{match: {cpu: genoa}, set: {}}", "zen4"),
    ("{match: {host: a}, set: {}}", "hostname"),
    ("{match: {hostname: []}, set: {}}", "it is empty"),
    ("{match: {hostname: }, set: {}}", "it is empty"),
    ("{match: , hostname: a, set: {}}", "indent it"),
    ("{set: {window: 1s}}", "expected {match"),
    ("{match: {}, set: {overrides: []}}", "cannot nest"),
    ("db-*", "expected {match"),
    (",".join(["{match: {}, set: {}}"] * 257), "limit of 256")])
def test_a_mistake_is_found_on_every_host(entry, cause):
    result = run("check-config", "-", input=f"overrides: [{entry}]")
    assert result.returncode == 2 and cause in result.stderr
