"""The shipped tables and queries, in ClickHouse and DuckDB, against `report`."""

import collections
import contextlib
import csv
import io
import os
import subprocess
import urllib.parse

import pytest

from tests.support.agent import HTTP, ROOT, background, conda_tool, run, tool, wait_for
from tests.support.fleet import make_archive
from tests.support.history import answer, make_history
from tests.support.prometheus import free_port

FIRST = 1_700_002_800
SQL = ROOT / "deploy/sql"


@contextlib.contextmanager
def clickhouse(folder):
    port = free_port()
    (folder / "config.xml").write_text(f"""<yandex>
        <listen_host>127.0.0.1</listen_host><http_port>{port}</http_port><path>{folder}/</path>
        <mark_cache_size>1000000</mark_cache_size><timezone>Asia/Kathmandu</timezone>
        <logger><console>1</console><level>warning</level></logger>
        <users_config>config.xml</users_config><profiles><default/></profiles>
        <users><default><password/><networks><ip>127.0.0.1</ip></networks>
        <profile>default</profile><quota>default</quota></default></users>
        <quotas><default/></quotas></yandex>""")

    def post(query, body=b""):
        url = f"http://127.0.0.1:{port}/?{urllib.parse.urlencode({'query': query})}"
        return HTTP.open(url, body, 60).read().decode()

    def is_up():
        with contextlib.suppress(OSError):
            return post("SELECT 1")

    with background(tool("clickhouse-server"), f"--config-file={folder}/config.xml", cwd=folder):
        wait_for(is_up, 60)
        post((SQL / "clickhouse.sql").read_text())
        yield (lambda path: post("INSERT INTO ibs_rows FORMAT CSVWithNames", path.read_bytes()),
               lambda query: post(query.strip().rstrip(";") + " FORMAT CSVWithNames"))


@contextlib.contextmanager
def duckdb(folder):
    def ask(query):
        return subprocess.check_output([conda_tool("duckdb"), "-csv", "-bail", folder / "db"],
                                       input=query, text=True, env={**os.environ, "HOME": folder})

    ask((SQL / "duckdb.sql").read_text())
    yield lambda path: ask(f"COPY ibs_rows FROM '{path}' (HEADER);"), ask


@pytest.mark.parametrize("engine", [clickhouse, duckdb])
def test_the_fleet_ranks_as_in_report(engine, tmp_path):
    archive, odd = tmp_path / "archive", '=a,"b" \\'
    archive.mkdir()
    make_archive(archive, FIRST, 75, {f"db-{n}": dict(pods=3 + n, loads=10) for n in range(5)})
    make_history(tmp_path / "odd", FIRST, 1, host=odd)
    (tmp_path / "engine").mkdir()
    with engine(tmp_path / "engine") as (load, ask):
        def rows(query):
            return list(csv.DictReader(io.StringIO(ask(query))))

        for source, by in ((archive, "symbol"), (archive, "cgroup"), (tmp_path / "odd", "line")):
            (tmp_path / "rows.csv").write_text(
                run("report", source, "--format=csv", f"--by={by}", "--step=10m").stdout)
            load(tmp_path / "rows.csv")

        top, functions = answer(archive, "--by=symbol", "--limit=100000"), collections.Counter()
        for row in top["rows"]:
            functions[row["symbol"], row["object"]] += row["weight"]
        assert functions.total() == top["total"] and len(functions) > 100
        assert [((row["symbol"], row["object"]), float(row["load_cycles"]))
                for row in rows((SQL / "functions.sql").read_text())] == \
            sorted(functions.items(), key=lambda item: (-item[1], item[0]))[:100]

        worst = rows((SQL / "remote_memory.sql").read_text())[0]
        [own] = answer(archive, "--by=cgroup", f"--host={worst['host']}",
                       f"--group={worst['title']}")["rows"]
        assert float(worst["remote_share"]) == pytest.approx(own["remote_dram_share"])

        assert [(row["hour_utc"], float(row["load_cycles"]))
                for row in rows((SQL / "over_time.sql").read_text())] == [
            (hour, answer(archive, "--by=host", f"--start={at}", f"--end={at + 3600}")["total"])
            for hour, at in (("2023-11-14 23", FIRST), ("2023-11-15 00", FIRST + 3600))]
        assert rows("SELECT DISTINCT host FROM ibs_rows WHERE kind = 'line';") == \
            [{"host": "'" + odd}]
