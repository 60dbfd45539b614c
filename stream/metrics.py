"""A worker's Prometheus metrics. They are worked out at each scrape, and cost nothing in between."""

from collections.abc import Iterator
from enum import Enum

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.core import Metric as Family
from prometheus_client.process_collector import ProcessCollector

from schemas.deployment import Deployment
from schemas.report import Drift
from stream.core import drift
from stream.core.runs import LIVE, books
from stream.health import Health
from stream.tenure import Site
from stream.worker import Worker


class Metric(Enum):
    """Each has a meaning, then its labels besides `deployment`. One that ends in TOTAL is a counter."""

    DECISIONS_TOTAL = "Transactions decided", "decision"
    DUPLICATES_TOTAL = ("Transactions skipped as repeats",)
    DEAD_LETTERS_TOTAL = "Transactions and labels refused", "kind"
    LABELS_TOTAL = ("Labels taken in, inline ones too",)
    UNMATCHED_LABELS_TOTAL = ("Labels that found no decision",)
    LAG_RECORDS = "Offsets not yet read, as of the last fetch", "topic", "partition"
    DRIFT_INDEX = "Population stability index against training", "model", "feature"
    DRIFTED = "1 if that index is over the limit, on enough rows", "model", "feature"
    HOMES = ("Home partitions of the deployment",)
    RESTORED_HOMES = ("Home partitions that this worker serves",)
    READY = ("1 if the readiness probe passes",)
    WORKER_INFO = "Always 1; names the model and the costs in use", "model", "costs"

    def __init__(self, meaning: str, *labels: str) -> None:
        self.full_name = f"fraudgate_{self.name.lower()}"
        self.meaning, self.labels = meaning, labels

    def family(self) -> CounterMetricFamily | GaugeMetricFamily:
        kind = CounterMetricFamily if self.name.endswith("_TOTAL") else GaugeMetricFamily
        return kind(self.full_name, self.meaning, labels=["deployment", *self.labels])


Reading = tuple[Metric, float, *tuple[str, ...]]  # and the values of its labels


class Metrics:
    """A collector, in prometheus-client's sense."""

    def __init__(self, worker: Worker, site: Site, health: Health) -> None:
        self._worker, self._site, self._health = worker, site, health
        self._process = ProcessCollector(registry=None)

    def collect(self) -> list[Family]:
        families = {metric: metric.family() for metric in Metric}
        for metric, value, *labels in (*self._counts(), *self._state(), *self._drift()):
            families[metric].add_metric([self._site.settings.prefix, *labels], value)
        return [*families.values(), *self._process.collect()]

    def _counts(self) -> Iterator[Reading]:
        booked = self._worker.booked()
        yield Metric.DECISIONS_TOTAL, booked["alerts"], "alert"
        yield Metric.DECISIONS_TOTAL, booked["permits"], "permit"
        yield Metric.DUPLICATES_TOTAL, booked["duplicates"]
        yield Metric.DEAD_LETTERS_TOTAL, booked["dead_letters"], "transaction"
        yield Metric.DEAD_LETTERS_TOTAL, booked["labels_dead_letters"], "label"
        # A label moves between these, so only their sum never falls.
        ends = ("booked", "superseded", "waiting", "unmatched")
        yield Metric.LABELS_TOTAL, sum(booked[f"labels_{end}"] for end in ends)
        yield Metric.UNMATCHED_LABELS_TOTAL, booked["labels_unmatched"]

    def _state(self) -> Iterator[Reading]:
        rules = self._site.rules
        yield Metric.WORKER_INFO, 1, rules.decider.model.name, rules.decider.costs.fingerprint
        yield Metric.READY, not self._health.readiness()
        yield Metric.HOMES, rules.homes
        yield Metric.RESTORED_HOMES, len(self._worker.tenures)
        for tenure in self._worker.tenures.values():
            for (topic, partition), lag in tenure.lag.items():
                yield Metric.LAG_RECORDS, lag, topic, str(partition)

    def _drift(self) -> Iterator[Reading]:
        for found in self._compare():
            for feature, shift in ({"score": found.score_shift} | found.features).items():
                yield Metric.DRIFT_INDEX, shift, found.model, feature
                yield Metric.DRIFTED, feature in found.drifted, found.model, feature

    def _compare(self) -> list[Drift]:
        """The running model's live traffic on this worker's homes, if it has any and a training summary."""
        rules, table = self._site.rules, self._worker.table
        model = rules.decider.model
        keys = f"{LIVE}/marks".encode(), f"{LIVE}/sample/{model.name}".encode()
        ledgers = books(
            (key, table[home, key]) for home in self._worker.tenures for key in keys if (home, key) in table
        )
        running = Deployment(
            homes=rules.homes,
            costs=rules.decider.costs,
            key_fingerprint=None,
            model=model.name,
            features=model.features,
            training=model.manifest.training,
        )
        return drift.compare(ledgers[LIVE], [running]) if LIVE in ledgers else []
