"""The memory that docs/performance.md promises, or docs/install.md for a build without mimalloc."""

from harness import BINARY

_HAS_MIMALLOC = b"libmimalloc" in BINARY.read_bytes()

PROCESS_BYTES = 30e6 if _HAS_MIMALLOC else 38e6
IDLE_ROUTE_BYTES = (20 if _HAS_MIMALLOC else 36) * 1024
