"""A client of the admin API, and an `eddy run` that serves it."""

import json
from urllib.parse import urlencode

from harness import BINARY, free_port
from harness.system import HOST


class Admin:
    def __init__(self, process, port, data):
        self.client = process.client(port)
        self.token = (data / "admin.token").read_text().strip()

    def attempt(self, method, target, body="", /, **query):
        text = body if isinstance(body, str) else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.client.request(method, f"/v1/{target}?{urlencode(query)}", text, headers)

    def call(self, method, target, body="", /, **query):
        response = self.attempt(method, target, body, **query)
        assert response.status == 200, response.text
        return response.json()

    def get(self, target, /, **query):
        return self.call("GET", target, **query)

    def post(self, target, body="", /, **query):
        return self.call("POST", target, body, **query)

    def refusal(self, status, method, target, body="", /, **query):
        response = self.attempt(method, target, body, **query)
        assert response.status == status, response.text
        return response.json()["detail"]

    def pages(self, target, key, /, **query):
        """Follows `next` to the end, and returns each page's items."""
        pages = []
        while True:
            page = self.get(target, **query)
            pages.append(page[key])
            if page["next"] is None:
                return pages
            query["cursor"] = page["next"]


def administered(eddy, config, admin_port=None, **variables):
    """Runs a config, and returns the process and its admin API."""
    port, admin_port = free_port(), admin_port or free_port()
    command = [str(BINARY), "run", "--threads", "2", "--admin", f"{HOST}:{admin_port}"]
    command += ["-s", f"http.address={HOST}:{port}", eddy.write(config)]
    process = eddy.spawn(command, port, **variables)
    process.await_listening()
    return process, Admin(process, admin_port, eddy.folder / "eddy-data")


def admin_of(host):
    return Admin(host.process, host.admin_port, host.data)
