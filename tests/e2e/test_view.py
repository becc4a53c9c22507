"""`view` in Chromium: the demo's three stories, time, and sources of every size."""

import contextlib
import os
import re
import urllib.error
import urllib.request

import pytest

from tests.support.agent import DEMO, HTTP, data_file, needs_perf, run
from tests.support.browser import STORY, behind_nginx, viewing
from tests.support.history import make_history
from tests.support.hosts import Host, ask, caches, dram, group

LAST_TEN = "--start=2026-03-01T03:10:00Z"
SHIFT, LEFT, RIGHT = "\ue008", "\ue012", "\ue014"


@pytest.fixture(params=["direct", "nginx"])
def story(request, page, tmp_path):
    with viewing(STORY) as url, (behind_nginx(tmp_path, url) if request.param == "nginx" else
                                 contextlib.nullcontext(url)) as reached:
        yield page.open(reached)


def assert_ranks_as_report(page, *flags, source=STORY):
    rows = ask("report", source, *flags)["rows"]
    shown = page.data("#ranking [data-weight]")
    assert shown and [float(row["weight"]) for row in shown] == [row["weight"] for row in rows]


def test_the_demo_is_small_names_everything_and_has_three_findings():
    assert STORY.stat().st_size < 2_000_000
    for by in ("symbol", "line", "data"):
        answer = ask("report", STORY, f"--by={by}")
        assert not [text for text in answer["warnings"] if "of these rows" in text]
    assert all(row["source_line"] for row in ask("report", STORY, "--by=line")["rows"])
    answer = ask("explain", STORY, "--start=+140m")
    assert "modelled" in answer["host"]
    assert {(one["kind"], one["name"]) for one in answer["findings"]} == {
        ("misplaced", "orders-db.service"), ("false_sharing", "search.service"),
        ("noisy_neighbour", "backup.service")}


def test_a_large_rise_within_the_margin_is_not_called_the_same():
    answer = ask("explain", STORY, "--start=+145m")
    cycles = answer["figures"]["load_cycles_per_kop"]
    assert cycles["after"] > 1.25 * cycles["before"] and not cycles["changed"]
    assert answer["verdict"] == "unknown" and "varies too much" in answer["verdict_summary"]


def test_each_story_leads_from_the_first_screen_to_its_cause(story):
    explained = ask("explain", STORY, LAST_TEN)
    assert [(one["kind"], float(one["share"])) for one in story.data(".finding")] == [
        (one["kind"], one["saving_share"]) for one in explained["findings"]]
    assert len(explained["findings"]) == 3 and explained["verdict_summary"] in story.text()

    assert "AllowedCPUs=0-1" in story.text("[data-kind=misplaced] pre")
    story.follow("[data-kind=misplaced]")
    assert re.match(r"orders.c:\d+\s+scan", story.text("#ranking td.name"))
    assert_ranks_as_report(story, LAST_TEN, "--by=line", "--group=orders-db.service")
    assert "no slower" not in story.text("#findings")
    assert story.script("return document.querySelector('#figure').value") == "remote_dram_share"
    story.driver.back()

    story.settle().follow("[data-kind=false_sharing]")
    assert len(story.data(".bytes span")) == 64 and len(story.data(".bytes .write")) == 2
    assert re.search(r"stats.hits\s+0\s+write\s+search.c:\d+", story.text("[data-offset='0']"))
    assert re.search(r"stats.misses\s+8\s+write\s+search.c:\d+", story.text("[data-offset='8']"))
    assert_ranks_as_report(story, LAST_TEN, "--by=cacheline")
    story.driver.back()

    assert "web.service" in story.settle().text("[data-kind=noisy_neighbour]")
    assert "backup.c:" in story.follow("[data-kind=noisy_neighbour]").text("#ranking td.name")
    story.follow("#tabs", "Groups").follow("#ranking", "backup").follow("#ranking", "backup")
    story.follow("#ranking", "checksum_block")
    assert "backup.c:" in story.text("#ranking td.name")
    assert_ranks_as_report(story, LAST_TEN, "--by=line", "--group=backup.service")
    assert_ranks_as_report(story.follow("#tabs", "Groups"), LAST_TEN, "--by=cgroup")
    origin = story.script("return location.origin")
    assert all(entry["name"].startswith(origin) for entry in
               story.script("return performance.getEntriesByType('resource')"))


def test_every_panel_follows_the_range_and_the_url_holds_it(page):
    with viewing(STORY) as url:
        page.open(url)
        assert "token" not in page.driver.current_url
        assert len(page.data("svg .gap")) == len(page.data("svg .restart")) == 1
        page.press("#range", "02:25 to 02:40\n")
        flags = "--start=2026-03-01T02:25:00Z", "--end=2026-03-01T02:40:00Z"
        assert "2026-03-01 02:25 to 02:40 UTC" in page.text("#span")
        assert [one["kind"] for one in page.data(".finding")] == ["misplaced"]
        assert_ranks_as_report(page, "--by=cgroup", *flags)

        page.press("#baseline", "01:30-02:00\n")
        diff = ask("diff", STORY, "--by=cgroup", *flags, "--baseline.start=2026-03-01T01:30:00Z",
                   "--baseline.end=2026-03-01T02:00:00Z")
        expected = [(row["before"], row["after"])
                    for row in [*diff["figures"].values(), *diff["rows"]]]
        for _ in range(2):
            assert [(float(row["before"]), float(row["after"]))
                    for row in page.data("#ranking [data-before]")] == expected
            page.open(page.driver.current_url)

        page.follow("#span", "against").press("#timeline", LEFT)
        assert "02:10 to 02:25" in page.text("#span") and not page.data("[data-before]")
        assert "02:10 to 02:26" in page.press("#timeline", SHIFT, RIGHT).text("#span")
        page.drag(0.1, 0.2)
        assert re.search(r"01:0\d to 01:1\d", page.text("#span"))
        assert re.match(r"2026-03-01 01:1\d to 01:1\d UTC: [\d,]+$", page.text("#readout"))
        assert "Nothing was found to fix" in page.text("#findings")
        assert re.search(r"against 2026-03-01 02:5\d", page.drag(0.82, 0.9, SHIFT).text("#span"))
        page.driver.back()
        assert "against" not in page.settle().text("#span")

        for typed, said in (("25:00", "Type a time"), ("02:40 to 02:25", "in order"),
                            ("2026-02-30 03:00", "Type a time"),
                            ("2025-01-01 03:00", "Nothing is held")):
            page.driver.find_element("id", "range").clear()
            assert said in page.press("#range", f"{typed}\n").text("#mistake")
        assert "start and end are left out" in page.open(f"{url}&start=banana").text("#span")


def test_typed_times_are_read_as_the_command_line_reads_them(page):
    typed = {"03:12": "03:10 to 03:15", " 3:00 - 3:05 ": "03:00 to 03:05",
             "2026-03-01T04:02:00+01:00": "03:00 to 03:05", "23:50 to 01:00": "00:50 to 01:00",
             "2026-03-01 02:00 UTC to 2026-03-01 02:07 UTC": "02:00 to 02:07"}
    with viewing(STORY) as url:
        page.open(url)
        for text, shown in typed.items():
            assert shown in page.press("#range", f"{text}\n").text("#span h2"), text
        page.driver.execute_cdp_cmd("Emulation.setTimezoneOverride",
                                    {"timezoneId": "America/Los_Angeles"})
        try:
            for text in ("02:25 to 02:40 UTC", "18:25 to 18:40"):
                assert "2026-02-28 18:25 to 18:40 GMT-8" in \
                    page.open(url).press("#range", f"{text}\n").text("#span h2")
        finally:
            page.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ""})


def test_16_nodes_and_250_pods_are_complete_distinct_and_fit_a_phone(page, tmp_path):
    pods = [group([*caches(n % 16), dram(0.001, n % 16)], f"/kubepods/pod{n:032d}", 1,
                  pod=f"web-{n}") for n in range(250)]
    odd = [group([dram(0.004, 1)], name, 9) for name in (
        "/teamA.slice/worker.service", "/teamB.slice/worker.service", "/a\u202egnp.service")]
    source = Host(nodes=16, nodes_in_socket=8).runs(pods + odd).save(tmp_path / "host")
    with viewing(source) as url, behind_nginx(tmp_path, url) as reached:
        page.open(reached)
        text = page.text("#ranking")
        assert "teamA.slice" in text and "teamB.slice" in text and "\u202e" not in page.text()
        rows = ask("report", source, "--by=cgroup")["rows"]
        assert "243 more" in text and float(page.data("[data-rest]")[0]["rest"]) == \
            pytest.approx(sum(row["share"] for row in rows[10:]))
        assert len(page.data("#matrix [data-loads]")) == 256
        assert_ranks_as_report(page.follow("#ranking", "more"), "--by=cgroup", source=source)
        page.follow("#tabs", "Nodes").follow("#ranking", "Node 15")
        assert_ranks_as_report(page, "--by=cgroup", "--cpu-node=15", "--limit=10", source=source)

        page.resize(390)
        for tab in ("Nodes", "Processes", "Functions", "Lines", "Data", "Groups"):
            assert not page.follow("#tabs", tab).overflows(), tab
        assert page.script("return document.querySelector('#ranking td').offsetWidth") >= 130
        assert page.script(
            "return document.querySelector('svg text').getBoundingClientRect().height") >= 11


def test_a_long_history_opens_on_its_last_day_and_zooms_to_minutes(page, tmp_path):
    def minutes_in_a_point():
        readout = page.drag(0.45, 0.55).text("#readout")
        start, end = (60 * int(hour) + int(minute)
                      for hour, minute in re.findall(r"(\d\d):(\d\d)", readout))
        return (end - start) % 1440

    make_history(tmp_path, 1_700_006_400, 4 * 1440, pods=2, loads=9)
    with viewing(tmp_path) as url:
        page.open(url)
        assert minutes_in_a_point() == 10 and "2023-11-18" in page.text("#span")
        page.press("#range", "03:12\n").follow("#zoom", "Zoom in")
        assert minutes_in_a_point() == 1 and "2023-11-18 03:1" in page.text("#span")
        page.follow("#zoom", "All")
        assert minutes_in_a_point() == 60 and "2023-11-16" in page.text("#span")


def test_a_recording_has_no_timeline_and_says_what_it_lacks(page):
    with viewing(DEMO) as url:
        assert_ranks_as_report(page.open(url), "--by=cgroup", source=DEMO)
        assert not page.driver.find_element("id", "time").is_displayed()
    with viewing(data_file("recordings/pebs-skx-2node-weightstruct.data")) as url:
        page.open(url)
        assert "–" not in page.text("#matrix") and "Record with" in page.text("#ranking")
        assert len(page.text("#matrix")) > 40
        for width in (1280, 390):
            page.resize(width)
            assert not page.follow("#tabs", "Functions").overflows()


def test_view_refuses_a_request_without_its_token(page):
    def status(path, **headers):
        try:
            return HTTP.open(urllib.request.Request(base + path, headers=headers)).status
        except urllib.error.HTTPError as error:
            return error.code

    with viewing(STORY) as url:
        base, token = url.split("#token=")
        for route in ("status", "top", "summary", "overview", "timeline", "explain",
                      "diff?baseline.offset=1h"):
            assert [status(f"v1/{route}", **headers) for headers in (
                {}, {"X-Ibs-Token": token[:-1]}, {"X-Ibs-Token": "0" * 32}, {"X-Ibs-Token": token})
            ] == [403, 403, 403, 200]
        assert {status(path) for path in ("metrics", "v1/history", "v1/profile", "v1/stream")} == \
            {404}
        page.open(base).wait_for("#notices", "open the URL that")
        assert "modelled-db-7" not in page.text()


@needs_perf
def test_view_of_this_host_has_the_names_that_the_network_is_refused(start, page):
    agent = start(config="collectors: {ibs: {backend: off}, samplers: [cpu-clock]}")
    page.open(f"{agent.url}/#by=process").wait_for("#ranking", "sudo ibs_exporter view")
    with viewing(agent.control) as url:
        page.open(f"{url}&by=process").wait_for("#ranking", "pid ")
        page.wait_for("#link", "live")
        assert agent.stop() == 0
        page.wait_for("#link", "stale since")


def test_view_names_a_source_that_it_cannot_read():
    result = run("view", os.devnull)
    assert result.returncode == 1 and os.devnull in result.stderr and not result.stdout
