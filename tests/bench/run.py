"""usage: run.py [NAME...]. What the agent costs; docs/performance.md has the method."""

import sys

from tests.bench import archive, footprint, history, naming, reporting, sampling, serving

BENCHES = {
    "report": reporting.bench_report, "scrape": serving.bench_scrape, "streams":
    serving.bench_streams, "footprint": footprint.bench_footprint, "large_host":
    sampling.bench_large_host, "names": naming.bench_names, "history": history.bench_history,
    "archive": archive.bench_archive}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHES:
        BENCHES[name]()
