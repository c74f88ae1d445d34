"""A real server with S3's API, and another program's client for it."""

import uuid
from pathlib import Path
from typing import Any

from harness.scripted_server import ScriptedServer
from harness.system import HOST

KEY_ID, SECRET, BUCKET = "eddy", "wJalr/K7+not-a-real-secret", "things"


def aws_variables(endpoint: str) -> dict[str, str]:
    """Sets every variable that eddy reads, so that none of the user's own applies."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": "",
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_SESSION_TOKEN": "",
        "AWS_REGION": "us-east-1",
        "AWS_CA_BUNDLE": "",
    }


class RealS3(ScriptedServer):
    """SeaweedFS with one bucket. Each test has a `prefix` of its own."""

    def __init__(self, folder: Path) -> None:
        import boto3
        from botocore.config import Config

        super().__init__("s3", folder, secret=SECRET)
        self.url = f"http://{HOST}:{self.port}"
        self.prefix = ""
        self.client = boto3.client(
            "s3",
            endpoint_url=self.url,
            region_name="us-east-1",
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            config=Config(proxies={}, s3={"addressing_style": "path"}),
        )
        self.up()
        self.client.create_bucket(Bucket=BUCKET)

    def use_new_prefix(self) -> None:
        self.up()
        # SeaweedFS stalls for over ten seconds in one of its first two writes.
        for key in ("first", "second"):
            self.client.put_object(Bucket=BUCKET, Key=key, Body=b"x")
        self.prefix = f"{uuid.uuid4().hex}/"

    def listed(self) -> list[str]:
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=BUCKET, Prefix=self.prefix
        )
        found = [one["Key"] for page in pages for one in page.get("Contents", [])]
        return [key.removeprefix(self.prefix) for key in found]

    def get(self, key: str) -> Any:
        return self.client.get_object(Bucket=BUCKET, Key=self.prefix + key)

    def read(self, key: str) -> bytes:
        return bytes(self.get(key)["Body"].read())

    def put(self, key: str, body: bytes) -> None:
        self.client.put_object(Bucket=BUCKET, Key=self.prefix + key, Body=body)
