"""The config in docs/tracing.md."""

from contextlib import closing

from collector import Collector
from manual import covers


@covers("tracing.md", "config")
def test_the_tracer_reaches_its_collector(eddy, config):
    with closing(Collector()) as collector:
        own = config.replace("localhost:4318", f"127.0.0.1:{collector.port}")
        proxy = eddy(own, OTEL_BSP_SCHEDULE_DELAY=10)
        # Any ratio samples a trace whose ID ends in zeros.
        proxy.post("x", headers={"traceparent": f"00-1{'0' * 31}-{'1' * 16}-00"})
        assert collector.await_spans(2)[0].resource["service.name"] == "orders"
