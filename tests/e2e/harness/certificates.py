"""Certificates made at run time, so that the repository holds no key and none expires."""

import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.system import HOST, PATIENCE

_NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1")


def _openssl(*arguments: object) -> None:
    command = ["openssl", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, timeout=PATIENCE)


@dataclass(frozen=True)
class Identity:
    cert: Path
    key: Path

    @property
    def files(self) -> dict[str, str]:
        """Returns the file paths, keyed by their config field names."""
        return {"cert_file": str(self.cert), "key_file": str(self.key)}

    def server_context(self, clients: "Authority | None" = None) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert, self.key)
        if clients:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(clients.cert)
        return context


class Authority:
    def __init__(self, folder: Path, name: str, parent: "Authority | None" = None) -> None:
        self._folder = folder
        self.cert, self._key = folder / f"{name}.crt", folder / f"{name}.key"
        files = ("-out", self.cert, "-keyout", self._key)
        issuer = ("-CA", parent.cert, "-CAkey", parent._key) if parent else ()
        # Newer versions of Python refuse an issuer that does not state its use.
        details = ("-subj", f"/CN={name}", "-addext", "keyUsage=critical,keyCertSign,cRLSign")
        _openssl("req", "-x509", *_NEW_KEY, "-noenc", *details, *files, *issuer)

    def issue(
        self, name: str = "server", valid_for: str = f"IP:{HOST}", days: int = 2, password: str = ""
    ) -> Identity:
        """Negative `days` give a certificate that has expired."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        made, request = Identity(folder / "cert.pem", folder / "key.pem"), folder / "request.pem"
        subject = ("-subj", f"/CN={name}", "-addext", f"subjectAltName={valid_for}")
        protection = ("-passout", f"pass:{password}") if password else ("-noenc",)
        _openssl("req", *_NEW_KEY, *subject, *protection, "-out", request, "-keyout", made.key)
        terms = ("-CA", self.cert, "-CAkey", self._key, "-days", days, "-copy_extensions", "copy")
        _openssl("x509", "-req", "-in", request, *terms, "-out", made.cert)
        return made

    def client_context(self, own: Identity | None = None) -> ssl.SSLContext:
        """Trusts this authority alone."""
        context = ssl.create_default_context(cafile=self.cert)
        # Python's default would take a cut connection for one that was closed in good order.
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        if own:
            context.load_cert_chain(own.cert, own.key)
        return context
