"""Names on a host with many replicas of many images."""

from tests.support.agent import needs_root, wait_for
from tests.support.containers import start_containers
from tests.support.names import CLOCK, SAMPLED, ask
from tests.support.pki import ALICE, with_password


@needs_root
def test_200_containers_of_20_images_are_all_named(start, cgroups, tmp_path):
    agent = start(with_password(tmp_path), config="window: 1s\n" + SAMPLED % (CLOCK, 0),
                  headers=ALICE)
    functions = start_containers(cgroups, tmp_path)

    def rows_of(group):
        return [row for row in ask(agent, by="line", group=group, limit=1000)["rows"]
                if row["object"] == "/server"]

    for group, function in functions.items():
        rows = wait_for(lambda: [row for row in rows_of(group)
                                 if row["symbol"].startswith("serve")], 90)
        assert {(row["symbol"], row["source_file"].split("/")[-1]) for row in rows} == \
            {(function, "spin.c")}
    assert agent.metrics().state("symbols") == ("running", "ok")
