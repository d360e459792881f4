"""/metrics, against the strict OpenMetrics parser of `prometheus_client`."""

from prometheus_client.openmetrics.parser import text_string_to_metric_families

from host import COMPLETION_TOKENS, PROMPT_TOKENS
from served import PATIENCE, Served


class Metrics(Served):
    def values(self, name, *labels):
        """The values of a metric that are not zero, by those labels."""
        response = self.get("/metrics")
        self.assertRegex(response.headers["content-type"], "^application/openmetrics-text")
        return {
            tuple(sample.labels[label] for label in labels): sample.value
            for family in text_string_to_metric_families(response.text)
            for sample in family.samples
            if sample.name == name and sample.value
        }

    def test_counters(self):
        self.assertEqual(self.values("swarm_runs_total"), {})
        self.start("writer", until="done")
        self.start("failing", until="failed")
        runs = {("writer", "done"): 1, ("failing", "failed"): 1}
        self.assert_soon(lambda: self.values("swarm_runs_total", "brain", "status"), runs)
        calls = self.values("swarm_calls_total", "host", "outcome")
        self.assertCountEqual(calls.values(), [3, 1])
        tokens = self.values("swarm_tokens_total", "host", "direction")
        self.assertCountEqual(tokens.values(), [3 * PROMPT_TOKENS, 3 * COMPLETION_TOKENS])
        self.assertEqual({host for host, _ in calls | tokens}, {"stand-in"})

    def test_active_runs(self):
        self.start("slow", until="running")
        self.assertTrue(self.host.holding.wait(PATIENCE))
        self.assertEqual(self.values("swarm_runs_active"), {(): 1})
        self.host.release.set()
        self.assert_soon(lambda: self.values("swarm_runs_active"), {})
