"""API users, and the webhook that tests call as one."""

import base64
import json
from dataclasses import dataclass
from urllib.parse import urlencode

TOKEN_PATH = "/api/v1/oauth/token"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
INSTANCE = {"syncariid": "acme"}
HOOK = """
    name: leads
    realtime: true
    input:
      webhook: {instance_id: acme}
    output:
      sync_response: {}
"""


@dataclass(frozen=True)
class User:
    name: str
    client_id: str
    client_secret: str

    @property
    def key(self):
        return {"X-Api-Key": self.client_secret}

    @property
    def basic(self):
        pair = f"{self.client_id}:{self.client_secret}"
        return {"Authorization": "Basic " + base64.b64encode(pair.encode()).decode()}

    @property
    def form(self):
        login = {"client_id": self.client_id, "client_secret": self.client_secret}
        return urlencode({"grant_type": "client_credentials", **login})

    def ask_for_token(self, server):
        return server.post(self.form, TOKEN_PATH, FORM)

    def token(self, server):
        return self.ask_for_token(server).json()["access_token"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def new_secret(eddy, command="add", name="crm", **variables):
    done = eddy.command("users", command, name, "--json", **variables)
    assert done.returncode == 0
    return User(**json.loads(done.stdout))


def call(server, credentials, body='{"id":1}'):
    return server.post(body, "/hooks/leads", INSTANCE | credentials)
