"""`watch --storage.path`: what reaches the archive, and what never may."""

import contextlib
import os
import queue
import shutil
import stat
import struct
import subprocess
import threading
import time
import zlib

import grpc
import pytest

from tests.support.agent import BINARY, DEMO, background, needs_root, run, tool, wait_for
from tests.support.fleet import (Collector, collector_that, folder_of, host_message, ids,
                                 publisher, stored, stored_in)
from tests.support.history import answer, cycles_between, make_history
from tests.support.pki import ALICE_IN_URL, ALICE, Pki, with_password
from tests.support.relay import CuttingRelay
from tests.support.stream import messages, schema, windows_of

FIRST = 1_700_002_800
PAST = f"--end={FIRST + 10 * 86400}"


@pytest.fixture
def collector(tmp_path):
    with Collector(tmp_path / "archive") as running:
        yield running


@pytest.fixture
def agent_of(start):
    def start_with(folder, config="", *flags, host="db-7", **options):
        return start("--replay", DEMO, "--replay.loop", f"--storage.path={folder}",
                     f"--host.name={host}", *flags, config=config, **options)
    return start_with


def wait_until_it_has(collector, summaries, host="db-7"):
    wait_for(lambda: set(ids(summaries)) <= set(ids(collector.held(host))), 120)


@contextlib.contextmanager
def publishing(collector, name, **options):
    """Gives a function that sends a summary and returns the answer, and the first answer."""
    waiting = queue.SimpleQueue()
    with grpc.insecure_channel(collector.address, [("grpc.use_local_subchannel_pool", 1),
                                                   ("grpc.enable_http_proxy", 0)]) as channel:
        answers = publisher(channel)(iter(waiting.get, None), timeout=60)

        def send(frames):
            waiting.put(schema().StreamMessage(summary_frames=frames))
            return next(answers)

        waiting.put(host_message(name, **options))
        try:
            yield send, next(answers)
        finally:
            waiting.put(None)
            with contextlib.suppress(grpc.RpcError):
                list(answers)


def refusal_of(collector, name, **options):
    with pytest.raises(grpc.RpcError) as error, publishing(collector, name, **options):
        pass
    return error.value.code().name


def minutes_of(tmp_path, host, count=2, start=FIRST):
    folder = tmp_path / f"source{len(os.listdir(tmp_path))}"
    make_history(folder, start, count, pods=2, loads=9, host=host)
    return stored(folder)


def test_an_outage_and_restarts_of_both_sides_lose_and_repeat_nothing(
        agent_of, collector, tmp_path):
    folder = tmp_path / "history"
    minutes = make_history(folder, FIRST, 70, pods=3, loads=20)
    agent = agent_of(folder, collector.push())
    wait_until_it_has(collector, stored(folder))
    agent.wait_for_windows(2)
    collector.kill()
    assert agent.stop() == 0
    # Recorded later, by a clock that has been set back.
    minutes |= make_history(folder, FIRST - 86400, 5, pods=3, loads=20)
    agent = agent_of(folder, collector.push())
    collector.start()
    wait_until_it_has(collector, stored(folder))
    assert agent.stop() == 0
    wait_until_it_has(collector, stored(folder))
    assert ids(collector.held("db-7")) == ids(stored(folder))
    assert answer(collector.folder, "--by=cgroup", PAST)["total"] == cycles_between(minutes, 0, 2e9)
    assert answer(collector.folder)["samplers"] == answer(folder)["samplers"]
    assert "ibs_exporter:" not in collector.log


def test_cut_connections_lose_and_repeat_nothing(agent_of, collector, tmp_path):
    make_history(tmp_path / "history", FIRST, 40, pods=1, loads=2)
    with CuttingRelay(8, seed=1) as relay:
        relay.start(collector.address)
        agent = agent_of(tmp_path / "history", f"push: [{{endpoint: 'http://{relay.address}'}}]")
        wait_until_it_has(collector, stored(tmp_path / "history")[:40])
        assert (agent.stop(), relay.cuts_left) == (0, 0)
    assert ids(collector.held("db-7"))[:40] == ids(stored(tmp_path / "history"))[:40]


def test_hours_come_where_the_agent_has_lost_their_minutes(agent_of, collector, tmp_path):
    folder = tmp_path / "history"
    minutes = make_history(folder, FIRST, 190, pods=2, loads=9)
    for path in sorted(folder.glob("*minutes*"))[:8]:
        path.unlink()
    assert len(stored(folder)) == 70
    agent_of(folder, collector.push())
    wait_until_it_has(collector, stored(folder))
    assert answer(collector.folder, "--by=cgroup", PAST)["total"] == cycles_between(minutes, 0, 2e9)
    with publishing(collector, "other") as (send, _):
        make_history(tmp_path / "other", FIRST, 61, pods=1, loads=2, host="other")
        [hour] = stored(tmp_path / "other", "hour")
        assert send(hour.frame).last_summary_id == hour.id
    with publishing(collector, "other") as (_, first):
        assert (first.last_summary_id, first.last_summary_end_unix_nano) == (hour.id, hour.end)


@pytest.mark.parametrize("start_of_lost", [FIRST + 120, 4_000_000_020])
def test_an_agent_whose_history_was_wiped_goes_on_by_time(agent_of, collector, tmp_path,
                                                          start_of_lost):
    [lost] = minutes_of(tmp_path, "db-7", 1, start_of_lost)
    with publishing(collector, "db-7") as (send, _):
        send(lost.frame)
    make_history(tmp_path / "history", FIRST, 5, pods=1, loads=2)
    agent = agent_of(tmp_path / "history", collector.push())
    wait_for(lambda: "pushing" in agent.log)
    wait_until_it_has(collector, stored(tmp_path / "history")[3:5] if lost.end < 2e18 else [])
    agent.wait_for_windows(5)
    assert agent.stop() == 0
    later = stored(tmp_path / "history")[3 if lost.end < 2e18 else 5:]
    wait_until_it_has(collector, later)
    assert later and ids(collector.held("db-7")) == [lost.id, *ids(later)]


def test_an_agent_without_a_folder_sends_its_last_minute_and_windows_come_too(start, tmp_path):
    with Collector(tmp_path / "archive", f"--output={tmp_path}/windows") as collector:
        agent = start("--replay", DEMO, "--host.name=db-7", config=collector.push())
        wait_for(lambda: "pushing" in agent.log)
        agent.wait_for_windows(5)
        assert agent.stop() == 0
        wait_for(lambda: collector.held("db-7"))
    with (tmp_path / "windows").open("rb") as file:
        assert len(windows_of(messages(file))) > 5
    assert answer(collector.folder)["samplers"] == answer(tmp_path / "windows")["samplers"] != []


def test_a_stop_sends_the_last_minute_to_a_collector_that_is_late_with_its_answer(agent_of,
                                                                                  tmp_path):
    received, ended = [], threading.Event()

    def publish(requests, _):
        next(requests)
        yield schema().PublishResponse(wants_summaries=True)
        for message in requests:
            received.append(message)
        ended.set()

    def summaries():
        return [message.summary_frames for message in received if message.summary_frames]

    make_history(tmp_path / "history", FIRST, 3, pods=1, loads=2)
    with collector_that(publish) as address:
        agent = agent_of(tmp_path / "history", f"push: [{{endpoint: 'http://{address}'}}]")
        wait_for(summaries)
        agent.wait_for_windows(3)
        assert len(summaries()) == 1
        assert agent.stop() == 0 and ended.wait(30)
    assert ids(map(stored_in, summaries())) == ids(stored(tmp_path / "history"))
    assert len(summaries()) > 3 and received[-1].summary_frames


@pytest.mark.parametrize("detail", [False, True])
def test_names_of_code_leave_the_host_only_if_that_is_asked_for(agent_of, collector, tmp_path,
                                                                detail):
    make_history(tmp_path / "history", FIRST, 3)
    agent_of(tmp_path / "history", collector.push("detail: true" * detail))
    wait_until_it_has(collector, stored(tmp_path / "history"))
    assert bool(collector.held("db-7", "minutes-detail")) == detail
    asked = "--by=symbol", PAST
    if detail:
        assert answer(collector.folder, *asked)["rows"] == \
            answer(tmp_path / "history", *asked)["rows"]
    else:
        assert "No names" in answer(collector.folder, *asked, status=1)["warnings"][0]


def test_detail_never_crosses_a_network_in_the_clear():
    def check(text):
        return run("check-config", "-", input=text)

    assert "in the clear" in check("push: [{endpoint: 'http://c:1', detail: true}]").stderr
    assert check("push: [{endpoint: 'https://c:1', detail: true}]").returncode == 0
    assert check("otlp: [{endpoint: 'https://c:1', detail: true}]").returncode != 0


def test_a_name_is_never_a_path(collector, tmp_path):
    names = ["../escape", "/etc/x", "..", ".", "-rf", "a/b", "a_b", "A_b", "é\x1b[2J\n", "x" * 255,
             "db-*"]
    for name in names:
        with publishing(collector, name) as (send, _):
            for one in minutes_of(tmp_path, name):
                assert send(one.frame).last_summary_id == one.id
    assert sorted(collector.folder.iterdir()) == sorted(folder_of(collector.folder, name)
                                                        for name in names)
    assert all(path.name[0].isalnum() or path.name[0] == "_" for path in collector.folder.iterdir())
    assert {stat.S_IMODE(path.stat().st_mode)
            for path in [collector.folder, *collector.folder.rglob("*")]} == {0o750, 0o640}
    assert len(answer(collector.folder, "--by=host")["rows"]) == len(names)
    assert "\x1b" not in run("report", collector.folder, "--by=host").stdout
    for name in ("../escape", "a_b", "x" * 255):
        assert answer(collector.folder, f"--host={name}")["host"] == name


def test_a_summary_that_is_damaged_or_of_another_host_is_left_out(collector, tmp_path):
    ours, theirs = minutes_of(tmp_path, "a"), minutes_of(tmp_path, "b")
    good = ours[0].frame
    with publishing(collector, "a") as (send, _):
        for bad in (theirs[0].frame, good[:-1], good[:-9] + bytes(9), good + good, b"", b"\1" * 99):
            assert send(bad).last_summary_id == 0
        for one in (ours[0], ours[0], ours[1]):
            assert send(one.frame).last_summary_id == one.id
    assert ids(collector.held("a")) == ids(ours) and not collector.held("b")
    assert "a: a summary is damaged or not of this host" in collector.log


def rewritten(frame, change):
    """With its head and checksums in order, by the layout in docs/history.md."""
    message = schema().StreamMessage.FromString(
        subprocess.check_output([tool("zstd"), "-dc"], input=frame[5:]))
    change(message.summary)
    body = message.SerializeToString()
    body = subprocess.check_output(["zstd", "-c", f"--stream-size={len(body)}"], input=body)
    head = struct.pack(">BI", 1, 64 + len(body)) + frame[5:65]
    return head + struct.pack("<I", zlib.crc32(head)) + body


def test_a_sound_frame_cannot_bring_rows_of_another_host_or_another_time(collector, tmp_path):
    def blame_another_host(summary):
        summary.names[list(summary.names).index(b"a")] = b"b"

    def last_a_day(summary):
        summary.end_unix_nano += 86400 * 10 ** 9

    make_history(tmp_path / "source", FIRST, 2, pods=2, loads=9, host="a")
    counts, detail = (stored(tmp_path / "source", kind)[0]
                      for kind in ("minutes", "minutes-detail"))
    with publishing(collector, "a") as (send, _):
        for forged in (counts.frame + rewritten(detail.frame, blame_another_host),
                       rewritten(counts.frame, last_a_day) + detail.frame):
            assert send(forged).last_summary_id == 0
        assert send(b"".join(rewritten(half.frame, lambda summary: None)
                             for half in (counts, detail))).last_summary_id == counts.id


def test_one_name_has_one_writer(collector, tmp_path):
    first, second = minutes_of(tmp_path, "a")
    with publishing(collector, "a") as (lingering, _):
        lingering(first.frame)
        assert refusal_of(collector, "a", run_id="another machine") == "ALREADY_EXISTS"
        with publishing(collector, "a") as (send, place):
            assert place.last_summary_id == first.id
            send(second.frame)
            with pytest.raises(grpc.RpcError):
                lingering(second.frame)
    assert ids(collector.held("a")) == [first.id, second.id] and "--host.name" in collector.log


def test_with_client_certificates_a_host_writes_only_as_itself(agent_of, tmp_path):
    pki = Pki(tmp_path)
    (tmp_path / "web.yaml").write_text(
        "tls_server_config: {cert_file: server.pem, key_file: server.key, client_ca_file: ca.pem, "
        "client_auth_type: RequireAndVerifyClientCert}")
    with Collector(tmp_path / "archive", f"--web.config.file={tmp_path}/web.yaml") as collector:
        config = f"""push: [{{endpoint: 'https://{collector.address}', tls: {{
            ca_file: {pki.pem('ca')}, cert_file: {pki.pem('client')},
            key_file: {pki.key('client')}}}}}]"""
        agents = {}
        for host in ("client", "victim"):
            make_history(tmp_path / host, FIRST, 2, host=host)
            agents[host] = agent_of(tmp_path / host, config, host=host)
        wait_until_it_has(collector, stored(tmp_path / "client"), "client")
        wait_for(lambda: "credentials were refused" in agents["victim"].log)
        assert list(collector.folder.iterdir()) == [folder_of(collector.folder, "client")]
        assert "victim: its certificate does not have this name" in collector.log


def test_no_host_evicts_another_but_one_that_has_gone_gives_up_its_place(tmp_path):
    flags = "--storage.max-hosts=2", "--storage.max-size=1MiB", "--storage.retention=1d"
    with Collector(tmp_path / "archive", *flags) as collector:
        with publishing(collector, "gone") as (send, _):
            send(minutes_of(tmp_path, "gone")[0].frame)
        make_history(tmp_path / "large", FIRST + 3600, 150, 8, 250, 250, host="large")
        with publishing(collector, "large") as (send, _):
            for one in stored(tmp_path / "large"):
                assert send(one.frame).last_summary_id == one.id
            files = folder_of(collector.folder, "large").iterdir()
            assert 500_000 < sum(path.stat().st_size for path in files) <= 1 << 20
            assert len(collector.held("large")) < 150 and collector.held("gone")
            # Its age by our clock alone may be a step of that clock.
            os.utime(folder_of(collector.folder, "gone"), (0, time.time() - 2 * 86400))
            assert refusal_of(collector, "new") == "RESOURCE_EXHAUSTED"
            assert "--storage.max-hosts" in collector.log
            send(minutes_of(tmp_path, "large", 1, FIRST + 2 * 86400)[0].frame)
            with publishing(collector, "new") as (_, first):
                assert first.wants_summaries and first.skips_windows
            assert not folder_of(collector.folder, "gone").exists()


@needs_root
def test_nothing_is_acknowledged_while_the_disk_is_full(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mounted = ["unshare", "-m", "sh", "-c", f'mount -t tmpfs -o size=1m x {disk}; exec "$@"', "-"]
    first, second = minutes_of(tmp_path, "a")
    with Collector(disk, prefix=mounted) as collector:
        filler = f"/proc/{collector.process.pid}/root{disk}/filler"
        with publishing(collector, "a") as (send, _):
            send(first.frame)
            subprocess.run(["fallocate", "-l", "1000K", filler], check=True)
            with pytest.raises(grpc.RpcError):
                send(second.frame)
        os.unlink(filler)
        with publishing(collector, "a") as (send, place):
            assert (place.last_summary_id, send(second.frame).last_summary_id) == \
                (first.id, second.id)
    assert "under 5%" in collector.log


def test_an_agent_of_the_first_release_is_named(collector):
    with publishing(collector, "old", offers_summaries=False) as (_, first):
        assert not first.wants_summaries and not first.skips_windows
    assert "old: it sends no summaries" in collector.log


def test_following_urls_fills_an_archive_too(agent_of, tmp_path):
    archive, urls = tmp_path / "archive", []
    for host in ("a", "b"):
        make_history(tmp_path / host, FIRST, 65, host=host)
        agent = agent_of(tmp_path / host, "attribution: {detail: {enabled: %s}}" % (host == "a"),
                         with_password(tmp_path), host=host, headers=ALICE)
        urls.append(agent.url.replace("//", ALICE_IN_URL))
    for _ in range(2):
        assert run("watch", "--history", f"--storage.path={archive}", *urls).returncode == 0
    for host in ("a", "b"):
        held = ids(stored(folder_of(archive, host)))
        assert len(held) >= 65 and held == ids(stored(tmp_path / host))[:len(held)]
        assert bool(stored(folder_of(archive, host), "minutes-detail")) == (host == "a")
    shutil.rmtree(archive)
    with background(BINARY, "watch", f"--storage.path={archive}", "--format=text", urls[0],
                    stdout=subprocess.PIPE) as watch:
        assert watch.stdout.readline()
        wait_for(lambda: len(stored(folder_of(archive, "a"))) >= 65)
        watch.terminate()
        assert watch.wait(20) == 0
    refused = run("watch", f"--storage.path={archive}", agent.url)
    assert refused.returncode == 1 and "401" in refused.stderr
    assert agent.request("/v1/history?after=x").status == 400


def test_a_folder_that_cannot_be_an_archive_is_refused(collector, tmp_path):
    make_history(tmp_path / "history", FIRST, 1)
    for flags, status, words in (
            ([f"--storage.path={collector.folder}"], 1, "another collector"),
            ([f"--storage.path={tmp_path}/history"], 1, "history of one agent"),
            ([f"--storage.path={tmp_path}/a/b"], 1, "No such file"),
            (["--storage.retention=1d"], 2, "add --storage.path"),
            (["--storage.path=x", "--storage.max-size=1"], 2, "expected 1MiB to")):
        result = run("watch", "--listen=127.0.0.1:0", *flags)
        assert result.returncode == status and words in result.stderr, result.stderr
    assert "http://" in run("watch", f"--storage.path={tmp_path}/x", "grpc://127.0.0.1:1").stderr
