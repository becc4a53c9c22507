"""What users build on. A line of contract/ may never go or change; a new one must be added.

`./dev docs` adds the new ones.
"""

import json
import os
import pathlib
import re

import pytest
import yaml
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from tests.support.agent import DEMO, ROOT, run, wait_for
from tests.support.metrics import Metrics
from tests.support.stream import schema

FOLDER = pathlib.Path(__file__).with_name("contract")
FIXED_LABELS = "le source op mode result level page_size served_by locality".split()


def paths(value, prefix=""):
    """The leaves of a document."""
    if isinstance(value, dict) and value:
        return {leaf for name, inner in value.items() for leaf in paths(inner, f"{prefix}.{name}")}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return {leaf for inner in value for leaf in paths(inner, f"{prefix}[]")}
    return {prefix}


def table(page):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in
            (ROOT / "docs" / page).read_text().split("begin generated")[1].split("end generated")[0]
            .splitlines() if line.startswith("| `")]


def flags(_):
    for command in ["", *re.findall(r"(?m)^  ([a-z][\w-]*)", run("--help").stdout)]:
        for flag, values in re.findall(r"(?m)^  (--[\w.-]+=?)(\S*)",
                                       run(*command.split(), "--help").stdout):
            for value in values.split("|") if "|" in values else [""]:
                yield f"{command} {flag}{value}".strip()


def keys(_):
    for key, default, meaning in table("configuration.md"):
        yield f"{key} {default}"
        yield from (f"{key} may be {word}"
                    for word in re.findall(r"`(\w+)`", meaning.partition("One of")[2]))


def metrics(start):
    for name, kind, labels, _ in table("metrics.md"):
        yield f"{name} {kind} {' '.join(re.findall('`(.*?)`', labels))}".strip()
    for name, labels in Metrics(run("report", "--format=prometheus", DEMO).stdout).series:
        yield from (f"{label}={value}" for label, value in labels if label in FIXED_LABELS)
    yield from (f"collector={name}" for name in start("--replay", DEMO).status()["collectors"])
    for group in yaml.safe_load((ROOT / "deploy/prometheus/rules.yaml").read_text())["groups"]:
        yield from (rule.get("record") or rule["alert"] for rule in group["rules"])


def protobuf(_):
    file = FileDescriptorProto.FromString(schema().DESCRIPTOR.serialized_pb)
    for message in file.message_type:
        for field in message.field:
            yield (f"{message.name}.{field.name} = {field.number}, type "
                   f"{field.type_name or field.type}, label {field.label}")
    for enum in file.enum_type:
        yield from (f"{enum.name}.{value.name} = {value.number}" for value in enum.value)
    for service in file.service:
        yield from (f"{file.package}.{service.name}/{method.name} {method.input_type} "
                    f"{method.output_type}" for method in service.method)


def routes(start):
    agent = start("--replay", DEMO)
    wait_for(lambda: '"remote_dram"' in agent.request("/v1/top").read().decode())
    for route in ("/ /metrics /-/healthy /-/ready /v1/status /v1/stream /v1/top /v1/profile "
                  "/v1/summary /v1/history /v1/overview /v1/timeline").split():
        with agent.request(route) as response:
            yield f"{route} {response.status} {response.headers['Content-Type']}"
            if "json" in response.headers["Content-Type"]:
                yield from (f"{route} {path}" for path in paths(json.load(response))
                            if not re.search(r"\.(sources|cpu_nodes)\.|node_pairs$|\.name$"
                                             r"|metrics\[\]\.labels|latency_cycles$", path))


def comparisons(_):
    for command, *arguments in (("explain", DEMO), ("diff", DEMO, DEMO, "--by=cgroup")):
        answer = json.loads(run(command, "--format=json", *arguments).stdout)
        yield from (f"{command} {path}" for path in paths(answer) if ".evidence." not in path)


@pytest.mark.parametrize("part", [flags, comparisons, keys, metrics, protobuf, routes])
def test_nothing_has_gone_and_all_is_pinned(start, part):
    file, now = FOLDER / f"{part.__name__}.txt", {line.replace("`", "") for line in part(start)}
    pinned = set(file.read_text().splitlines())
    # A list that was pinned while it was empty is still there once it has members.
    now |= pinned & {line.rpartition("[]")[0] for line in now}
    assert pinned - now == set(), "these have been released, and must stay"
    # Every collector's status has the same members, and metrics.txt pins its name.
    now = {line for line in now if line in pinned or " .collectors." not in line}
    if os.environ.get("IBS_PIN"):
        pinned = now
        file.write_text("".join(f"{line}\n" for line in sorted(now)))
    assert now - pinned == set(), "pin these with ./dev docs"
