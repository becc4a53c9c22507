import contextlib
import json
import pathlib
import select
import signal
import socket
import subprocess

import pytest
from google.protobuf import json_format

from tests.support.agent import BINARY, DEMO, background, run, wait_for
from tests.support.http2 import PUBLISH, Http2, frame
from tests.support.metrics import Metrics
from tests.support.pki import ALICE, ALICE_IN_URL, with_password
from tests.support.prometheus import free_port
from tests.support.relay import CuttingRelay
from tests.support.stream import add_up, frames, messages, schema, windows_of

GRPC = "--grpc.listen-address=127.0.0.1:0"
SAVED = pathlib.Path(__file__).with_name("saved_v1.stream")


def saved(path):
    with open(path, "rb") as file:
        return list(messages(file))


def report(*paths):
    result = run("report", "--format=prometheus", *paths)
    assert result.returncode == 0, result.stderr
    return Metrics(result.stdout), result.stderr


def test_200_cuts_in_each_transport_lose_and_repeat_nothing(start, tmp_path):
    with contextlib.ExitStack() as stack:
        relays = [stack.enter_context(CuttingRelay(200, seed)) for seed in range(3)]
        collector = f"127.0.0.1:{free_port()}"
        agent = start(GRPC, "--replay", DEMO, "--replay.loop",
                      config=f"push: [{{endpoint: 'http://{relays[2].address}'}}]")
        sources = [f"http://{relays[0].address}?after=0", f"grpc://{relays[1].address}?after=0",
                   f"--listen={collector}"]
        files = [tmp_path / name for name in ("http", "grpc", "push")]
        watches = [stack.enter_context(background(BINARY, "watch", source, f"--output={file}",
                                                  stderr=subprocess.DEVNULL))
                   for source, file in zip(sources, files)]
        for relay, target in zip(relays, (agent.address, agent.grpc, collector)):
            relay.start(target)
        wait_for(lambda: not any(relay.cuts_left for relay in relays), 300)
        metrics = agent.metrics()
        count = int(metrics.sum("ibs_windows_total"))
        for watch, file in zip(watches, files):
            wait_for(lambda: report(file)[0].sum("ibs_samples_total")
                     > metrics.sum("ibs_samples_total"), 60)
            watch.terminate()
            assert watch.wait(20) == 0
        assert agent.stop() == 0
    for file in files:
        windows = windows_of(saved(file))
        assert [window.sequence for window in windows] == list(range(1, len(windows) + 1))
        assert add_up(windows[:count]) == metrics.counts()


@pytest.mark.parametrize("scheme, flag", [("http", "--web"), ("grpc", "--grpc")])
def test_a_restart_shows_as_a_new_run(start, scheme, flag):
    address = f"127.0.0.1:{free_port()}"
    with background(BINARY, "watch", "--format=json", f"{scheme}://{address}",
                    stdout=subprocess.PIPE) as watch:
        runs = []
        for _ in range(2):
            agent = start(f"{flag}.listen-address={address}")
            runs.append(agent.status()["run_id"])
            lines = map(json.loads, watch.stdout)
            assert next(line for line in lines if "host" in line)["host"]["runId"] == runs[-1]
            first = next(lines)["window"]
            assert agent.stop() == 0
    assert runs[0] != runs[1] and (first["sequence"], first["runId"]) == ("1", runs[1])


def test_json_is_the_protobuf_mapping_and_count_spans_agents(start, tmp_path):
    agents = [start(GRPC, "--replay", DEMO, f"--host.name=h{i}\x1b", config="labels: {a: é}")
              for i in range(2)]
    urls = agents[0].url, f"grpc://{agents[1].grpc}"
    result = run("watch", "--format=json", "--count=12", f"--output={tmp_path}/file", *urls)
    _, *frames = saved(tmp_path / "file")
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        json_format.MessageToDict(one) for one in frames]
    assert len(windows_of(frames)) == 12
    assert len({window.run_id for window in windows_of(frames)}) == 2
    assert report(tmp_path / "file")[0].by("ibs_samples_total", "cpu_node").keys() == {"unknown"}
    text = run("watch", "--count=1", urls[0]).stdout
    assert "h0\\x1b #" in text and "REPLAY" in text and "\x1b" not in text


@pytest.mark.parametrize("scheme", ["http", "grpc"])
def test_the_flight_recorder_gives_the_live_totals(start, tmp_path, scheme):
    agent = start(GRPC, "--replay", DEMO)
    # Both units on both nodes: a saved stream has no series for a node without samples.
    wait_for(lambda: sum(n > 50 for _, n in agent.metrics().select("ibs_samples_total")) == 4)
    file = tmp_path / "file"
    file.write_text("an earlier incident")
    url = agent.url if scheme == "http" else f"grpc://{agent.grpc}"
    before = agent.metrics()
    agent.wait_for_windows(1)
    assert run("watch", "--history", f"--output={file}", url).returncode == 0
    assert (tmp_path / "file.old").read_text() == "an earlier incident"
    windows = windows_of(saved(file))
    count = int(before.sum("ibs_windows_total"))
    assert len(windows) >= count and report(file)[0].counts() == add_up(windows)

    # Without summaries, and cut after the scrape's window, it has every series of that scrape.
    with file.open("rb") as stream:
        kept = [frame for frame in frames(stream) if frame[0] != 1]
    (tmp_path / "cut").write_bytes(b"".join(kept[:count + 2]) + b"\0\0")
    metrics, warnings = report(tmp_path / "cut")
    assert "is cut" in warnings
    # A new group's name reaches the totals at once, and the stream with the next window.
    assert {series for series in metrics.series.items() - before.series.items()
            if not series[0][0].startswith("ibs_cgroup")} == set()
    assert metrics.counts() == before.counts()
    missing = {name for name, _ in before.series.keys() - metrics.series.keys()}
    assert not {name.split("_")[1] for name in missing} & {"memory", "numa", "load", "node"}


def test_a_stream_of_version_1_reads_whole_once_and_up_to_any_cut(tmp_path):
    content = SAVED.read_bytes()
    windows = windows_of(saved(SAVED))
    assert report(SAVED)[0].counts() == add_up(windows) != {}
    twice, warnings = report(SAVED, SAVED)
    assert twice.counts() == add_up(windows) and "counted already" in warnings

    for name, variant, expected in (("bare", content[5 + content[4]:], windows),
                                    ("cut", content[:-1], windows[:-1]),
                                    ("zeros", content + bytes(100), windows)):
        (tmp_path / name).write_bytes(variant)
        assert report(tmp_path / name)[0].counts() == add_up(expected)
    (tmp_path / "later").write_bytes(content.replace(b"stream: 1", b"stream: 3"))
    assert "version 3" in run("report", tmp_path / "later").stderr


def write_stream(path, *frames):
    path.write_bytes(b"".join(frame(one.SerializeToString()) for one in frames))
    return path


def window_of_group(run_id, sequence, samples=0, **group):
    message = schema().StreamMessage()
    message.window.CopyFrom(windows_of(saved(SAVED))[0])
    message.window.run_id, message.window.sequence = run_id, sequence
    message.window.samplers[0].measures.append(schema().MEASURE_CGROUPS)
    del message.window.cgroups[:]
    message.window.cgroups.add(**group).samplers.add(sampler=message.window.samplers[0].sampler,
                                                     samples=samples)
    return message


def test_a_cgroup_id_counts_only_within_its_run(tmp_path):
    host = saved(SAVED)[1]
    first = [window_of_group("a", 1, 10, pending_id=4242),
             window_of_group("a", 2, cgroup="/db", named_ids=[4242]),
             window_of_group("a", 3, 5, pending_id=4242),
             window_of_group("a", 4, cgroup="/job", named_ids=[4242])]
    second = [window_of_group("b", 1, 700, pending_id=4242),
              window_of_group("b", 2, cgroup="/web", named_ids=[4242])]
    others = [window_of_group(f"c{n}", 1, cgroup="/idle") for n in range(300)]
    for files in ([[*first], [*second]], [[first[0], second[0], *others, *first[1:], second[1]]]):
        paths = [write_stream(tmp_path / str(n), host, *frames) for n, frames in enumerate(files)]
        found = report(*paths)[0].by("ibs_cgroup_samples_total", "cgroup")
        assert {name: count for name, count in found.items() if count} == \
            {"/db": 10, "/job": 5, "/web": 700}


def test_a_costly_group_behind_thousands_of_others_is_in_the_report(tmp_path):
    one = window_of_group("a", 1, 999, cgroup="/db")
    crowd = window_of_group("a", 2, cgroup="/idle")
    for n in range(5000):
        crowd.window.cgroups.add(cgroup=f"/job{n}", samplers=one.window.cgroups[0].samplers)
    metrics, _ = report(write_stream(tmp_path / "file", saved(SAVED)[1], crowd, one))
    assert metrics.sum("ibs_cgroup_samples_total", cgroup="/db") == 999


def test_missing_windows_and_other_hosts_are_judged_over_all_files(tmp_path):
    _, host, *windows = saved(SAVED)

    def save(name, *frames):
        return write_stream(tmp_path / name, *frames)

    ends, middle = save("ends", host, windows[0], windows[2]), save("middle", host, windows[1])
    assert "1 windows between" in report(ends)[1]
    assert "windows between" not in report(ends, middle)[1]
    host.host.name = "other"
    assert "several hosts" in report(ends, save("other", host))[1]


def test_a_stream_that_always_breaks_after_the_host_is_no_progress(start):
    agent = start()
    agent.wait_for_windows(2)
    host = next(messages(agent.request("/v1/stream"))).SerializeToString()
    with socket.create_server(("127.0.0.1", 0)) as server, background(
            BINARY, "watch", "--history", f"http://127.0.0.1:{server.getsockname()[1]}") as watch:
        server.settimeout(0.1)
        connections = 0
        for _ in range(300):
            with contextlib.suppress(TimeoutError), server.accept()[0] as client:
                client.recv(4096)
                client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + frame(host))
                connections += 1
            if watch.poll() is not None:
                break
    assert watch.returncode == 1 and connections < 12


def test_watch_outlives_a_hangup_under_nohup(start):
    with background("nohup", BINARY, "watch", "--count=10", start().url,
                    stdout=subprocess.PIPE) as watch:
        watch.stdout.readline()
        watch.send_signal(signal.SIGHUP)
        assert len(watch.stdout.readlines()) == 10


def test_a_node_that_the_host_did_not_describe_still_counts(tmp_path):
    message = schema().StreamMessage()
    message.window.sequence = 1
    message.window.samplers.add(sampler="late").nodes.add(cpu_node=7, samples=3)
    payload = message.SerializeToString()
    (tmp_path / "file").write_bytes(SAVED.read_bytes() + len(payload).to_bytes(5, "big") + payload)
    metrics, _ = report(tmp_path / "file")
    assert metrics.by("ibs_samples_total", "cpu_node", sampler="late") == {"7": 3}


def test_failures_say_why_and_leave_an_earlier_file_alone(start, tmp_path):
    agent = start()
    (tmp_path / "file").write_text("earlier")
    for arguments, status, cause in (
        ([], 2, "URLs or --listen"), (["db-1:19742"], 2, "expected a URL"),
        (["--count=0", agent.url], 2, "--count"),
        ([f"{agent.url}/metrics"], 1, "404"),
        (["--history", f"grpc://127.0.0.1:{free_port()}"], 1, "refused"),
        (["--output=/nonexistent/a", "--listen=127.0.0.1:0"], 1, "No such file"),
        (["--output=/dev/full", agent.url], 1, "No space"),
    ):
        result = run("watch", f"--output={tmp_path}/file", *arguments)
        assert result.returncode == status and cause in result.stderr, result.stderr
    assert (tmp_path / "file").read_text() == "earlier"


def test_a_recording_behind_a_link_is_kept_and_a_folder_is_refused_at_once(start, tmp_path):
    (tmp_path / "incident").write_text("earlier")
    (tmp_path / "latest").symlink_to("incident")
    assert run("watch", "--count=1", f"--output={tmp_path}/latest", start().url).returncode == 0
    assert (tmp_path / "incident.old").read_text() == "earlier"
    assert len(windows_of(saved(tmp_path / "incident"))) == 1
    assert "Is a directory" in run("watch", "--listen=127.0.0.1:0", f"--output={tmp_path}").stderr


def test_no_earlier_recording_is_ever_destroyed(start, tmp_path):
    url, file = start().url, tmp_path / "saved/perf.data"
    file.parent.mkdir()
    file.write_text("by mistake")
    file.chmod(0o600)
    contents = []
    for name in ("perf.data.old", "perf.data.old.1", "perf.data.old.2"):
        contents.append(file.read_bytes())
        assert f"is now {file.parent / name}\n" in \
            run("watch", "--count=1", f"--output={file}", url).stderr
    assert [path.read_bytes() for path in sorted(file.parent.glob("*.old*"))] == contents
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_second_writer_of_one_file_is_refused(start, tmp_path):
    url, file = start().url, tmp_path / "file"
    (tmp_path / "link").symlink_to(file)
    with background(BINARY, "watch", f"--output={file}", url, stderr=subprocess.PIPE) as first:
        wait_for(lambda: file.exists() and file.stat().st_size)
        for second in (["watch", "--count=1", f"--output={file}", url],
                       ["watch", "--count=1", f"--output={tmp_path}/link", url],
                       ["stat", f"--output={file}", "true"]):
            result = run(*second)
            assert result.returncode == 1 and "another program is writing" in result.stderr
        first.terminate()
        said = first.communicate(timeout=20)[1].decode()
    assert f"saved {len(windows_of(saved(file)))} windows" in said
    assert not list(tmp_path.glob("*.old*"))


def test_a_receiver_forgets_its_oldest_finished_runs():
    address = f"127.0.0.1:{free_port()}"

    def host(run_id):
        return schema().StreamMessage(host={"run_id": run_id})

    def publish(*stream):
        """Returns the last sequence that the receiver had of the first run."""
        with Http2(address) as client:
            client.request(b"".join(frame(one.SerializeToString()) for one in stream), PUBLISH)
            assert client.read_to_the_end().headers["grpc-status"] == "0"
            return schema().PublishResponse.FromString(client.data[5:]).last_sequence

    def with_window(run_id):
        return host(run_id), schema().StreamMessage(window={"run_id": run_id, "sequence": 1})

    with background(BINARY, "watch", f"--listen={address}", "--output=/dev/null",
                    stderr=subprocess.PIPE) as watch:
        watch.stderr.readline()
        publish(*with_window("oldest"), *with_window("recent"))
        publish(*(host(str(n)) for n in range(99_990)))
        assert publish(host("recent")) == 1
        publish(*(host(f"later{n}") for n in range(100)), *with_window("new"))
        assert [publish(host(name)) for name in ("new", "recent", "oldest")] == [1, 1, 0]


def test_a_password_reaches_neither_a_proxy_nor_the_process_list(start, tmp_path):
    agent = start(with_password(tmp_path), headers=ALICE)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        env = {"http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}"}
        for host in ("127.0.0.1", "localhost", "0.0.0.0"):
            with background(BINARY, "watch", f"http:{ALICE_IN_URL}{host}:{agent.port}", env=env,
                            stdout=subprocess.PIPE) as watch:
                assert select.select([proxy, watch.stdout], [], [], 20)[0] == [watch.stdout]
                assert "alice" not in pathlib.Path(f"/proc/{watch.pid}/cmdline").read_text()
        with background(BINARY, "watch", "http://agent.invalid:19742", env=env):
            proxy.settimeout(20)
            with proxy.accept()[0] as client:
                assert client.recv(4096).startswith(b"GET http://agent.invalid:19742/")


def test_hosts_of_two_kinds_in_one_file_are_not_described_as_the_last(tmp_path):
    host = saved(SAVED)[1]
    host.host.name, host.host.cpu_family, host.host.cpu_model = "other", 0x17, 0x31
    (tmp_path / "two").write_bytes(SAVED.read_bytes() + frame(host.SerializeToString()))
    result = run("report", tmp_path / "two")
    assert "one kind of CPU" in result.stderr
    assert "from several hosts" in result.stdout and "zen" not in result.stdout.splitlines()[0]
