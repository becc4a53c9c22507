"""A scrape in the text format, parsed by the Prometheus project's own Python library."""

from prometheus_client.parser import text_string_to_metric_families

# Families that are not counts of samples by node.
NOT_FROM_WINDOWS = ("ibs_node", "ibs_host", "ibs_collector", "ibs_build", "ibs_window",
                    "ibs_history", "ibs_config", "ibs_stream", "ibs_connections", "ibs_push",
                    "ibs_otlp", "ibs_web", "ibs_sampler_", "ibs_event", "ibs_cpu_", "ibs_dram",
                    "ibs_link", "ibs_cgroup", "ibs_log", "ibs_sideband", "ibs_readings",
                    "ibs_storage", "ibs_finding", "process_")


def key(name, **labels):
    """To Prometheus, an empty label is none."""
    return name, frozenset((label, str(value)) for label, value in labels.items() if value != "")


class Metrics:
    def __init__(self, text, parse=text_string_to_metric_families):
        self.text = text
        self.series = {}
        for family in parse(text):
            for sample in family.samples:
                series = key(sample.name, **sample.labels)
                assert series not in self.series, f"{series} is repeated"
                self.series[series] = sample.value

    def select(self, name, **labels):
        wanted = key(name, **labels)[1]
        return [(dict(have), value) for (family, have), value in self.series.items()
                if family == name and wanted <= have]

    def sum(self, name, **labels):
        """None if there is no such series."""
        found = self.select(name, **labels)
        return sum(value for _, value in found) if found else None

    def by(self, name, label, **labels):
        sums = {}
        for have, value in self.select(name, **labels):
            sums[have[label]] = sums.get(have[label], 0) + value
        return sums

    def state(self, collector):
        (labels, _), = self.select("ibs_collector_info", collector=collector)
        return labels["state"], labels["reason"]

    def counts(self):
        """Every count that comes from samples and is not 0."""
        return {series: value for series, value in self.series.items()
                if value and not series[0].startswith(NOT_FROM_WINDOWS)}
