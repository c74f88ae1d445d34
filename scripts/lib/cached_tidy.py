"""Runs clang-tidy on the given sources, skipping those that have passed before.

Sources are checked as the build groups them, a folder at a time, because most of clang-tidy's time
goes into library headers. A pass is remembered under a hash of the group's sources, the project
headers they include, the flags, the configuration and the tool's version. The checkout's own path
is left out of the hash, so every clone shares one cache.
"""

import argparse
import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The flags are g++'s, and clang does not know all of its warnings.
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]


@dataclass(frozen=True)
class Unit:
    """What the compiler is given at once, with the compiler and flags that build it."""

    source: Path
    directory: Path
    command: tuple[str, ...]

    def members(self) -> list[Path]:
        """The source, and those that it includes."""
        included = re.findall(r'^#include "(.*\.cpp)"', self.source.read_text(), re.MULTILINE)
        return [path.resolve() for path in (self.source, *map(Path, included))]

    def project_files(self) -> list[Path]:
        """The source and the headers it includes, system headers aside."""
        rule = output_of([*self.command, "-MM", "-MT", "unit"], self.directory)
        names = shlex.split(rule.replace("\\\n", " "))[1:]
        # Layers reach each other's headers through links in the build folder.
        return sorted({(self.directory / name).resolve() for name in names})


def output_of(command: list[str], directory: Path = ROOT) -> str:
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True).stdout


def load_units(build: Path) -> dict[Path, Unit]:
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = shlex.split(entry["command"])
        output = command.index("-o")
        del command[output : output + 2]
        unit = Unit(Path(entry["file"]), Path(entry["directory"]), tuple(command))
        units |= dict.fromkeys(unit.members(), unit)
    return units


class Tidy:
    def __init__(self, build: Path, cache: Path) -> None:
        self._command = [*TIDY, "-p", str(build)]
        self._cache = cache
        # The other lines describe the processor.
        self._version = output_of([*TIDY, "--version"]).splitlines()[0]
        cache.mkdir(parents=True, exist_ok=True)

    def check(self, unit: Unit) -> str | None:
        """Returns the findings, or None if there are none."""
        try:
            passed = self._cache / self._key(unit)
            if not passed.exists():
                output_of([*self._command, str(unit.source)])
                # A file that was edited meanwhile has not been checked as it was hashed.
                if passed.name == self._key(unit):
                    passed.touch()
        except subprocess.CalledProcessError as error:
            return f"{error.stdout}{error.stderr}"
        return None

    def _key(self, unit: Unit) -> str:
        parts = [self._version, *TIDY, *unit.command]
        configs = [folder / ".clang-tidy" for folder in unit.source.resolve().parents]
        for file in [*filter(Path.exists, configs), *unit.project_files()]:
            parts += [str(file), hashlib.sha256(file.read_bytes()).hexdigest()]
        return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="holds compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()

    units = load_units(options.build)
    if unbuilt := [str(source) for source in options.sources if source.resolve() not in units]:
        sys.exit(f"no target builds {', '.join(unbuilt)}")

    tidy = Tidy(options.build, options.cache)
    failures = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        wanted = {units[source.resolve()]: source.parent for source in options.sources}
        checks = {pool.submit(tidy.check, unit): folder for unit, folder in wanted.items()}
        try:
            for done, check in enumerate(as_completed(checks), 1):
                print(f"[{done}/{len(checks)}] {checks[check]}", flush=True)
                if (findings := check.result()) is not None:
                    print(findings, flush=True)
                    failures += 1
        finally:
            pool.shutdown(cancel_futures=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
