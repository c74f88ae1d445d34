"""A real PostgreSQL, and a client of it that is not eddy."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from harness.scripted_server import ScriptedServer
from harness.system import HOST


class Postgres(ScriptedServer):
    PASSWORD = "correct-horse"

    def __init__(self) -> None:
        # Under root the server runs as another user, who cannot enter pytest's folders.
        self._folder = Path(tempfile.mkdtemp(prefix="eddy-postgres-"))
        self._folder.chmod(0o711)
        super().__init__("postgres", self._folder, password=self.PASSWORD)
        self.dsn = f"postgres://eddy:{self.PASSWORD}@{HOST}:{self.port}/postgres"
        self.certificate = self._folder / "data/server.crt"

    def connect(self) -> Any:
        import psycopg2  # type: ignore[import-untyped]

        return psycopg2.connect(self.dsn)

    def sql(self, statement: str, *arguments: object) -> list[tuple[Any, ...]]:
        """Runs and commits a statement, and returns any rows."""
        with closing(self.connect()) as connection, connection, connection.cursor() as cursor:
            cursor.execute(statement, arguments or None)
            return list(cursor) if cursor.description else []

    def close(self) -> None:
        self.down()
        shutil.rmtree(self._folder)
