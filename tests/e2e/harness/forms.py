"""Multipart bodies. They are read back with the standard library, not with eddy's idea of them."""

import email
import email.policy
from dataclasses import dataclass

from harness.wire import Body, Message, to_bytes

FORM = {"Content-Type": "multipart/form-data; boundary=edge"}


@dataclass(frozen=True)
class Part:
    name: str | None
    body: bytes
    filename: str | None = None
    content_type: str | None = None

    def encode(self) -> bytes:
        head = f'--edge\r\nContent-Disposition: form-data; name="{self.name}"'
        if self.filename is not None:
            head += f'; filename="{self.filename}"'
        if self.content_type:
            head += f"\r\nContent-Type: {self.content_type}"
        return f"{head}\r\n\r\n".encode() + self.body + b"\r\n"


def form(*parts: Part, **fields: Body) -> bytes:
    """A body to send with the headers in FORM."""
    plain = (Part(name, to_bytes(value)) for name, value in fields.items())
    return b"".join(part.encode() for part in (*parts, *plain)) + b"--edge--\r\n"


def parts_of(message: Message) -> list[Part]:
    head = f"Content-Type: {message.headers['Content-Type']}\r\n\r\n".encode()
    whole = email.message_from_bytes(head + message.body, policy=email.policy.HTTP)
    assert whole.is_multipart()
    assert whole.defects == []
    return [
        Part(
            part.get_param("name", header="Content-Disposition"),
            part.get_payload(decode=True),
            part.get_filename(),
            part["Content-Type"],
        )
        for part in whole.iter_parts()
    ]
