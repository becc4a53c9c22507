"""Programs that are built for a test, and the rankings of them, live and recorded."""

import collections
import json
import os
import re
import subprocess
import urllib.parse

from tests.support.agent import ROOT, run, tool, wait_for

PROGRAMS = ROOT / "tests/e2e/programs"
SAMPLED = """collectors: {ibs: {backend: off}, samplers: ['%s']}
attribution: {detail: {enabled: true, stack_depth: %d}}
"""
CLOCK = "cpu-clock/period=1000000/"


def shell(folder, command):
    return subprocess.check_output(command, shell=True, cwd=folder, text=True, env={
        **os.environ, "P": str(PROGRAMS), "GOCACHE": f"{ROOT}/build/gocache"})


def record(folder, command, options="-e cpu-clock -c 500000"):
    shell(folder, f"{tool('perf')} --buildid-dir {folder}/.debug record -q --no-bpf-event "
                  f"{options} -o perf.data {command}")


def report(folder, *options, home=None):
    result = run("report", "--format=json", *options, folder / "perf.data",
                 env={**os.environ, "HOME": str(home or folder / "nowhere")})
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def by_perf(folder):
    """The samples of each function in user code."""
    text = shell(folder, "perf --buildid-dir .debug report -f -q -i perf.data --stdio -n -s symbol")
    counts = collections.Counter()
    for count, name in re.findall(r"% +(\d+) +\[\.\] (.*?)(?: +-)* *$", text, re.M):
        counts[name] += int(count)
    return counts


def samples_by(rows, key="symbol"):
    counts = collections.Counter()
    for row in rows:
        counts[row.get(key)] += row["samples"]
    return counts


def heaviest(rows, key="symbol"):
    return samples_by(rows, key).most_common(1)[0][0]


def ask(agent, **query):
    return json.load(agent.request(f"/v1/top?{urllib.parse.urlencode(query)}"))


def live(agent, samples=100, **query):
    """The answer, once it holds that many samples, and few others wait for their names."""
    def enough():
        answer = ask(agent, **{"by": "symbol", "limit": 1000, **query})
        return sum(row["samples"] for row in answer["rows"]) >= samples and \
            "still being found" not in str(answer["warnings"]) and answer
    return wait_for(enough, 90)
