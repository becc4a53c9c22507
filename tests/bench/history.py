"""What the history costs."""

import shutil

from tests.bench.measure import compare, row, usage_of
from tests.support.agent import BINARY, BUILD
from tests.support.history import make_history

FIRST, DAY, LOADS = 1_700_006_400, 86400, 60000


def bench_history():
    folder = BUILD / "bench/history"
    if not (folder / "whole").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(exist_ok=True)
        make_history(folder, FIRST, 25 * 60, 8, 250, LOADS)  # it takes a quarter of an hour
        (folder / "whole").touch()

    def megabytes(pattern):
        return sum(path.stat().st_size for path in folder.glob(pattern)) * 24 / 25 / 1e6

    print(f"The history of a modelled host: 8 nodes, 250 pods, {LOADS:,} timed loads a minute")
    row("a day of minutes", f"{megabytes('*.minutes*'):.0f} MB", "(budget 300 MB)")
    row("with its coarser summaries", f"{megabytes('*.ibs'):.0f} MB")
    # Neither end is a whole hour or ten minutes, which is the worst case.
    start = FIRST + 34 * 60
    for flags in (["--by=cgroup"], ["--by=symbol"], ["--by=symbol", "--group=prod/db-7"]):
        def cost(seconds):
            return usage_of(BINARY, "report", folder, f"--start={start}",
                            f"--end={start + seconds}", *flags)

        short, day, ratio = compare(lambda: cost(300)[0], lambda: cost(DAY)[0])
        row(f"a day, {' '.join(flags)}", f"{day:.2f} s",
            f"{ratio:.1f} times five minutes (budget 10, and about 1 s); {cost(DAY)[1]} kB")
