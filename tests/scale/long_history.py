"""usage: long_history.py [DAYS]. A modelled host of 250 pods, on a fake clock."""

import collections
import pathlib
import random
import sys
import tempfile

from tests.support.history import answer, cycles_between, make_history

FIRST, HOUR, DAY, PODS = 1_700_006_400, 3600, 86400, 250


def counts_of(*arguments):
    return {(series["name"], *sorted(series["labels"].items())):
            series.get("value", series.get("sum")) for series in answer(*arguments)["metrics"]
            if series["name"].endswith(("_total", "_cycles"))}


def check_hours(folder, minutes, first, end):
    """Those whose minutes are held are also compared with them, series by series."""
    for hour in range(first, end - HOUR, HOUR):
        reply = answer(folder, "--by=cgroup", f"--start={hour}", f"--end={hour + HOUR}")
        assert reply["total"] == cycles_between(minutes, hour, hour + HOUR)
    pairs = [(path, path.with_name(path.name.replace(".minutes.", ".hour.")))
             for path in sorted(folder.glob("*.minutes.ibs"))[:-1]]
    for of_minutes, of_hour in pairs:
        assert counts_of(of_minutes) == counts_of(of_hour) != {}
    return len(pairs)


def simulate(days, max_bytes, config):
    with tempfile.TemporaryDirectory() as name:
        folder, end = pathlib.Path(name), FIRST + days * DAY
        minutes = make_history(folder, FIRST, days * 24 * 60, 8, PODS, PODS, config)
        peak = max(minute.folder_bytes for minute in minutes.values())
        assert sum(path.stat().st_size for path in folder.iterdir()) <= peak <= max_bytes
        kinds = collections.Counter(path.name.split(".")[2] for path in folder.iterdir())
        assert kinds["hour"] < 30 * 24 and kinds["hour-detail"] < 7 * 24 and kinds["minutes"] <= 49

        first = end - (kinds["hour"] + 1) * HOUR
        assert answer(folder, "--by=cgroup")["total"] == cycles_between(minutes, first, end)
        compared = check_hours(folder, minutes, first, end)
        # Under a small limit, the oldest minutes have gone first.
        assert kinds["minutes"] >= (2 if config else 48)
        old = end - min(DAY, (kinds["minutes"] - 1) * HOUR) - 60 * random.Random(1).randrange(60)
        for by in ("cgroup", "symbol") if kinds["minutes-detail"] else ("cgroup",):
            reply = answer(folder, f"--by={by}", f"--start={old}", f"--end={old + 60}")
            assert reply["total"] == minutes[old].cycles
            assert {row["name"] for row in reply["rows"]} == {f"prod/db-{n}" for n in range(PODS)}
        print(f"{config or 'the defaults'}: at most {peak / 1e6:.0f} MB, files {dict(kinds)}, "
              f"{compared} hours equal to their minutes", flush=True)


if __name__ == "__main__":
    days = int(sys.argv[1]) if sys.argv[1:] else 45
    simulate(days, 1 << 30, "")
    simulate(days, 48 << 20,
             "{storage: {max_size: 48MiB}, attribution: {detail: {enabled: false}}}")
