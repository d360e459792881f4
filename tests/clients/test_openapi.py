"""Schemathesis, against the test's own server and the document that this serves."""

import shutil

from served import Served


class OpenApi(Served):
    def test_no_server_error_and_no_breach_of_the_document(self):
        # With runs to find, it gets past the 404s.
        runs = [self.start("writer", "done"), self.start("gated", "waiting")]
        (self.folder / "schemathesis.toml").write_text(
            f"[dictionaries]\nruns.values = {runs}\npaths.values = ['1', '1.1']\n"
            "brains.values = ['writer', 'failing', 'gated']\n"
            # What a task, a file or a column must be cannot all be said in a schema.
            "[checks]\npositive_data_acceptance.expected-statuses = ['2xx', '400', '404', '409']\n"
            "[parameters]\n"
            "'path.run' = {dictionary = 'runs', probability = 0.7}\n"
            "'path.path' = {dictionary = 'paths', probability = 0.7}\n"
            "'body.brain' = {dictionary = 'brains', probability = 0.7}\n"
        )
        self.output(
            shutil.which("schemathesis"),
            "run",
            f"{self.url}/swarm/openapi.json",
            "--checks=all",
            "--max-examples=25",
            "--seed=1",
            timeout=300,
        )
        self.assertGreater(len(self.statuses()), len(runs))
