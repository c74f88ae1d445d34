"""An eddy with an admin API, and those who watch its live requests."""

from administration import admin_of, administered
from harness import BINARY, eventually, free_port
from harness.system import HOST


class Watched:
    """`eddy run --admin`, or a `Host` that runs already."""

    def __init__(self, launcher, config=None, host=None, **variables):
        self.launcher = launcher
        if host:
            self.process, self.admin, data = host.process, admin_of(host), host.data
        else:
            self.process, self.admin = administered(launcher, config, **variables)
            data = launcher.folder / "eddy-data"
        self.variables = {"EDDY_ADMIN": f"{HOST}:{self.admin.client.port}", "EDDY_DATA_DIR": data}

    def poll(self, **parameters):
        return self.admin.attempt("GET", "requests/live", **parameters)

    def watch(self, match=""):
        return Watch(self, match)

    def record_of(self, *request, **options):
        """Posts one request, and returns its live record."""
        watch = self.watch()
        self.process.post(*request, **options)
        return watch.take(1)[0]

    def trace(self, *flags):
        """Starts `eddy trace`, and waits until it watches."""
        command = self.launcher.spawn([str(BINARY), "trace", *flags], free_port(), **self.variables)
        command.await_log_line("waiting for requests")
        return command


class Watch:
    def __init__(self, watched, match):
        self.watched, self.match = watched, match
        self.cursor, self.dropped = "", 0
        assert self.poll()["requests"] == []

    def poll(self, **parameters):
        response = self.watched.poll(after=self.cursor, match=self.match, **parameters)
        assert response.status == 200, response.text
        reply = response.json()
        self.cursor = reply["cursor"]
        self.dropped += reply["dropped"]
        return reply

    def take(self, count):
        records = []

        def enough():
            records.extend(self.poll(wait="1s", limit=200)["requests"])
            return len(records) >= count

        eventually(enough, f"{count} live requests")
        return records
