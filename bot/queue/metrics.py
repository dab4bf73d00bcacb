"""What a process counts for Prometheus. No label holds a name, a channel or a question."""

from datetime import timedelta

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
)

from memory.records import Run

_SECONDS = (0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 180)


class Metrics:
    """The counters and gauges of one process."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "threadquery", registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, "threadquery", registry=registry)

        def seconds(name: str, meaning: str) -> Histogram:
            labels = ["platform"]
            return Histogram(
                name, meaning, labels, "threadquery", registry=registry, buckets=_SECONDS
            )

        self._runs = counter("runs", "Finished runs", "platform", "outcome")
        self._run_seconds = seconds("run_seconds", "How long a run took")
        self._wait_seconds = seconds("wait_seconds", "How long a request was in the queue")
        self._repeats = counter("takeovers", "Requests that were started again", "platform")
        self._undelivered = counter("failed_deliveries", "Refused replies", "platform", "retried")
        self._model_calls = counter("model_calls", "Calls to the model")
        self._tokens = counter("model_tokens", "Tokens, as the model counts them", "direction")
        self.queued = gauge("queued_requests", "Waiting or under way, in all processes", "platform")
        self.store_is_up = gauge("store_up", "1 if the store takes a write")
        self.connected = gauge("connected", "1 while messages can arrive", "platform")
        self.failing_schedules = gauge("failing_schedules", "Schedules whose last turn failed")

    def started(self, platform: str, waited: timedelta, *, is_repeat: bool) -> None:
        self._wait_seconds.labels(platform).observe(waited.total_seconds())
        self._repeats.labels(platform).inc(is_repeat)

    def ran(self, run: Run) -> None:
        platform = run.channel.partition(":")[0]
        self._runs.labels(platform, run.outcome).inc()
        self._run_seconds.labels(platform).observe(run.milliseconds / 1000)
        self._model_calls.inc(run.model_calls)
        self._tokens.labels("input").inc(run.input_tokens)
        self._tokens.labels("output").inc(run.output_tokens)

    def undelivered(self, platform: str, *, will_retry: bool) -> None:
        self._undelivered.labels(platform, str(will_retry).lower()).inc()
