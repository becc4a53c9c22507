"""How often `explain` and `diff` are right, on seeded, modelled hosts at the default period."""

import collections
import concurrent.futures
import random

from tests.support import hosts
from tests.support.hosts import (LOCAL, PERIOD, REMOTE, Host, ask, caches, contended, cost_of, dram,
                                 group, stream)
from tests.support.stream import schema

GROUPS, SECONDS = 250, 300
KINDS = ("misplaced", "false_sharing", "true_sharing", "cache_spread", "tlb_pressure", "slow_tier",
         "noisy_neighbour")
FILE = {"data": "/srv/index", "mapping": "/srv/index"}


def each(function, seeds):
    schema()  # before two threads both compile it
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        return list(pool.map(function, seeds))


class Fleet:
    """One random host: 2, 4 or 8 nodes, and 250 groups of very unequal sizes."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.nodes, self.in_socket = self.random.choice(((2, 1), (2, 1), (4, 2), (8, 4)))
        self.host = Host(seed, self.nodes, self.in_socket, 128 // self.nodes, wander=0.05,
                         has_slow_node=True)

    def load(self, share, cpu, memory, factor=1, **names):
        latency = LOCAL if cpu == memory else \
            hosts.NEAR if cpu // self.in_socket == memory // self.in_socket else REMOTE
        return dram(share, cpu, memory, latency * factor, **names)

    def across(self, node):
        return (node + self.in_socket) % self.nodes

    def innocent(self, number):
        """Most are plain. Each of the rest is a case in which advice would be wrong."""
        pick, uniform = self.random, self.random.uniform
        home, share = pick.randrange(self.nodes), 0.002 * pick.lognormvariate(0, 0.6)
        far, nodes, factor = self.across(home), range(self.nodes), uniform(0.9, 1.1)
        options = {"busy": 8 / (1 + number) ** 0.95, "resident": {home: 2}}
        base = [*caches(home), stream("l1", 0.0002, 0, home, walk=60),
                stream("near_cache", 0.00005, hosts.OTHER_L3, home)]
        case = pick.choice(["plain"] * 6 + [
            "interleaved", "interleaved everywhere", "sharded", "file", "same socket", "cold tier",
            "huge", "mild sharing"])
        streams = {
            "interleaved": [self.load(share / self.nodes, home, n, factor) for n in nodes],
            "interleaved everywhere": [self.load(share / self.nodes ** 2, c, n, factor)
                                       for c in nodes for n in nodes],
            "sharded": [self.load(share / self.nodes, n, n, factor) for n in nodes],
            "file": [self.load(0.7 * share, home, far, factor, **FILE),
                     self.load(0.3 * share, home, home, factor)],
            "same socket": [self.load(0.3 * share, home, home ^ (self.in_socket > 1), factor),
                            self.load(0.7 * share, home, home, factor)],
            "cold tier": [self.load(share, home, home, factor),
                          stream("cxl", 0.02 * share, hosts.SLOW, home, self.nodes)],
            "huge": [self.load(share, home, home, factor),
                     stream("l1", 0.003, 0, home, walk=60, huge=True)],
            "mild sharing": [self.load(share, home, home, factor),
                             *contended(0.04 * share, (0, 8), home, 1 + number)],
        }.get(case, [self.load(0.96 * share, home, home, factor),
                     self.load(0.04 * share, home, far, factor)])
        if case == "file":
            options["resident"] = {home: 1, far: (0, 0, 8)}
        return group([*base, *streams], f"/system.slice/g{number}.service", **options)

    def fault(self, kind, size):
        """Its other streams, and those that show it. It costs `size` of all their cycles."""
        home = self.random.randrange(self.nodes)
        base = [*caches(home), dram(0.001, home)]

        def share(saved, spent):
            return size * cost_of(base) / (saved - size * spent)

        if kind == "misplaced":
            # Between 40 and 60% it would be interleaved, for all that samples can tell.
            remote = self.random.uniform(0.7, 1)
            total = size * cost_of(caches()) / (remote * (REMOTE - LOCAL) - size * (
                remote * REMOTE + (1 - remote) * LOCAL))
            shown = [dram(total * remote, home, self.across(home))]
            return [*caches(home), dram(total * (1 - remote), home)], shown
        return base, {
            "false_sharing": lambda: contended(share(hosts.HITM, hosts.HITM), (0, 8), home, 999),
            "true_sharing": lambda: contended(share(hosts.HITM, hosts.HITM), (8, 8), home, 999),
            "cache_spread": lambda: [stream("near_cache", share(
                hosts.OTHER_L3 - hosts.L3, hosts.OTHER_L3), hosts.OTHER_L3, home)],
            "tlb_pressure": lambda: [stream("l1", share(90, 90), 0, home, walk=90)],
            "slow_tier": lambda: [stream("cxl", share(hosts.SLOW - LOCAL, hosts.SLOW), hosts.SLOW,
                                         home, self.nodes)]}[kind]()

    def plant(self, kind, size, samples):
        base, shown = self.fault(kind, size)
        seen = sum(one["share"] for one in shown if not one.get("store"))
        busy = samples * PERIOD / (seen * SECONDS * hosts.OPS_OF_CPU)
        resident = {shown[0]["memory"]: 8}
        return group([*base, *shown], "/system.slice/planted.service", busy, resident)

    def neighbour(self, groups, size, samples):
        """Gives the groups before and after. Afterwards the loads from node 0 are slower."""
        victims = [one for one in groups if one["streams"][-1]["cpu"] == 0]
        loads = [(one["ops"], s) for one in victims for s in one["streams"]
                 if s["source"].endswith("dram") and s["memory"] == 0]
        spent = sum(ops * s["share"] * s["latency"] for ops, s in loads)
        factor = 1 + size / (1 - size) * sum(one["ops"] * cost_of(one["streams"])
                                             for one in victims) / spent
        later = [{
            **one, "streams": [{**s, "latency": s["latency"] *
                                factor} if s["source"].endswith("dram") and s["memory"] == 0 else s
                               for s in one["streams"]]} for one in groups]
        rate = max(sum(ops * s["share"] for ops, s in loads), samples * PERIOD / SECONDS)
        batch = group([*caches(), dram(rate / (2 * hosts.OPS_OF_CPU), latency=LOCAL * factor)],
                      "/system.slice/planted.service", 2)
        return groups, [batch, *later]

    def explain(self, folder, before, after):
        self.host.runs(before, 10, is_quick=True).runs(after,
                                                       demotes_pages=self.random.random() < 0.3)
        return self.host.explain(folder / str(self.host.model["seed"]))


def test_explain_finds_the_faults_and_spares_the_innocent(tmp_path):
    def with_fault(seed):
        fleet, kind = Fleet(seed), KINDS[seed % len(KINDS)]
        size = (0.15, 0.15, 0.2, 0.3, 0.08)[seed // len(KINDS) % 5]
        samples = fleet.random.choice((120, 120, 200, 400))
        groups = [fleet.innocent(number) for number in range(GROUPS - 1)]
        if kind == "noisy_neighbour":
            before, after = fleet.neighbour(groups, size, samples)
        else:
            before = after = [fleet.plant(kind, size, samples), *groups]
        answer = fleet.explain(tmp_path, before, after)
        found = (kind, "planted.service") in [
            (one["kind"], one["name"]) for one in answer["findings"]]
        return kind, size, found, [
            a["reason"] for a in answer["set_aside"] if "planted" in a["name"]]

    def innocent(seed):
        fleet = Fleet(seed)
        groups = [fleet.innocent(number) for number in range(GROUPS)]
        # On every third host a batch job starts, and slows nobody.
        later = fleet.neighbour(groups[1:], 0, 500)[1] if seed % 3 == 0 else groups
        return [(one["kind"], one["summary"])
                for one in fleet.explain(tmp_path, groups, later)["findings"]]

    faults, alarms = each(with_fault,
                          range(175)), [one for one in each(innocent, range(1000, 1100)) if one]
    large = [fault for fault in faults if fault[1] >= 0.15]
    small = [fault[2] for fault in faults if fault[1] < 0.15]
    missed = [fault for fault in large if not fault[2]]
    print(
        f"\nfound {len(large) - len(missed)} of {len(large)} faults of 15% or more, and "
        f"{sum(small)} of {len(small)} of 8%; "
        f"{len(alarms)} of 100 innocent hosts got a finding", *missed, *alarms, sep="\n")
    assert len(missed) <= 0.05 * len(large) and len(alarms) <= 5
    assert max(collections.Counter(fault[0] for fault in missed).values(), default=0) <= 4


def pair(folder, seed, dram_samples, minutes, wander=0.0, rise=0.0):
    def work(extra):
        streams = [*({**one, "functions": 200} for one in caches(scale=0.3)),
                   dram(0.0015, functions=200), dram(0.0005, 0, 1, functions=20),
                   stream("near_cache", 0.0001, hosts.HITM, hitm=True, walk=80)]
        streams.append(dram(extra * cost_of(streams) / LOCAL, symbol="planted"))
        return [
            group(streams, busy=dram_samples * PERIOD / (0.002 * 60 * minutes * hosts.OPS_OF_CPU))]

    host = Host(seed, wander=wander).runs(work(0), minutes).runs(work(rise), minutes)
    path = host.save(folder / str(seed))
    answer = ask("diff", path, *host.last_epoch, f"--baseline.offset={minutes}m", "--by=symbol")
    path.unlink()
    return answer


def test_diff_calls_few_pairs_of_the_same_work_changed(tmp_path):
    cases = ((100, 1), (1000, 1), (10000, 2), (3000, 5, 0.1))
    changed = each(lambda seed: pair(tmp_path, seed, *cases[seed % 4])["changed"], range(1000))
    print(f"\n{sum(changed)} of 1000 pairs were called changed; by case, "
          f"{[sum(changed[i::4]) for i in range(4)]}")
    assert sum(changed) <= 65


def test_diff_finds_a_rise_of_a_tenth(tmp_path):
    answers = each(lambda seed: pair(tmp_path, seed, 10000, (1, 5)[seed % 2], rise=0.1), range(200))
    found = [answer["figures"]["load_cycles_per_kop"]["changed"] for answer in answers]
    named = sum(answer["rows"][0]["symbol"] == "planted" for answer in answers)
    print(
        f"\nthe rise was found in {sum(found)} of 200 pairs ({sum(found[1::2])} of the 100 of five "
        f"minutes), and its function came first in {named}")
    assert sum(found) >= 180 and named >= 180
