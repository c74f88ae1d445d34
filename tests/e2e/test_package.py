"""`cmake --install`, the Debian package and what is in it, and the plugins of CONTRIBUTING.md."""

import gzip
import os
import re
import shlex
import subprocess

import pytest
import yaml

from harness import BINARY, ROOT, eventually, free_port

BUILD = BINARY.parent
PACKAGING = ROOT / "deploy/packaging"
UNIT = PACKAGING / "eddy.service"

# Installing writes to the build folder, and the package is to be built once.
pytestmark = pytest.mark.xdist_group("package")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def unit_values(key):
    return re.findall(rf"^{key}=(.*)$", UNIT.read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def build():
    if BUILD.name != "release" or not (BUILD / "CPackConfig.cmake").exists():
        pytest.skip("EDDY_BIN is not in a release build's folder")
    return BUILD


@pytest.fixture(scope="module")
def package(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output_of("cpack", "-G", "DEB", "-B", folder, cwd=build, umask=0o077)
    (made,) = folder.glob("*.deb")
    return made


@pytest.fixture(scope="module")
def unpacked(package):
    root = package.parent / "root"
    output_of("dpkg-deb", "--raw-extract", package, root)
    return root


@pytest.fixture(scope="module")
def commands():
    """The flags of every command, by its words, as --help shows them."""

    def walk(*path):
        own, _, below = output_of(BINARY, *path, "--help").partition("\nSubcommands:\n")
        yield path, set(",".join(re.findall(r"^  (-\S+)", own, re.MULTILINE)).split(","))
        for name in re.findall(r"^  (\S+)", below, re.MULTILINE):
            yield from walk(*path, name)

    found = dict(walk())
    assert "--to" in found["journal", "retry"]
    return found


def test_install_keeps_to_its_prefix(build, tmp_path):
    staged = os.environ | {"DESTDIR": str(tmp_path)}
    output_of("cmake", "--install", build, "--prefix", "/prefix", env=staged)
    (prefix,) = tmp_path.iterdir()
    assert {each.name for each in prefix.iterdir()} == {"bin", "share"}
    assert output_of(prefix / "bin/eddy", "--version") == output_of(BINARY, "--version")
    assert (prefix / "share/man/man1/eddy.1.gz").exists()


def test_the_package_has_its_name_and_dependencies(package):
    version = output_of(BINARY, "--version").split()[1]
    architecture = output_of("dpkg", "--print-architecture").strip()
    assert package.name == f"eddy_{version}_{architecture}.deb"
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    names = {each.split()[0] for each in depends.split(",")}
    assert names >= {"ca-certificates", "media-types", "tzdata", "librdkafka1", "libssl3"}
    assert not [name for name in names if name.endswith("-dev")]


def test_the_package_holds_its_files(unpacked):
    assert ", stripped" in output_of("file", unpacked / "usr/bin/eddy")
    assert (unpacked / "DEBIAN/conffiles").read_text() == "/etc/eddy/eddy.yaml\n"
    assert b"eddy journal retry" in gzip.decompress(
        (unpacked / "usr/share/man/man1/eddy.1.gz").read_bytes()
    )
    assert "\npreact " in (unpacked / "usr/share/doc/eddy/console-licenses.txt").read_text()
    for path, source in {
        "etc/eddy/eddy.yaml": "deploy/packaging/eddy.yaml",
        "lib/systemd/system/eddy.service": "deploy/packaging/eddy.service",
        "usr/share/bash-completion/completions/eddy": "deploy/packaging/completion.bash",
        "usr/share/doc/eddy/examples/cookbook/redact.yaml": "configs/cookbook/redact.yaml",
        "usr/share/doc/eddy/docs/../configs/sidecar.yaml": "configs/sidecar.yaml",
    }.items():
        assert (unpacked / path).read_text() == (ROOT / source).read_text()


def test_everyone_may_read_the_package_and_only_root_write_it(package):
    entries = {
        tuple(line.split()[:2]) for line in output_of("dpkg-deb", "-c", package).splitlines()
    }
    modes = ["drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"]
    assert entries == {(mode, "root/root") for mode in modes}


def test_the_units_commands_start_reload_and_stop_the_packaged_proxy(eddy, unpacked, upstream):
    status, front = free_port(), free_port()
    text = (unpacked / "etc/eddy/eddy.yaml").read_text()
    for shipped, port in {4195: status, 8080: front}.items():
        text = text.replace(f"127.0.0.1:{shipped}", f"127.0.0.1:{port}")
    config = eddy.folder / eddy.write(text.replace("http://127.0.0.1:9000", upstream.url))

    def commands_of(key, pid=""):
        moved = {"/usr/bin/eddy": unpacked / "usr/bin/eddy", "/etc/eddy/eddy.yaml": config}
        lines = [line.replace("$MAINPID", str(pid)) for line in unit_values(key)]
        return [[str(moved.get(word, word)) for word in shlex.split(line)] for line in lines]

    for command in commands_of("ExecStartPre"):
        output_of(*command)
    proxy = eddy.spawn(commands_of("ExecStart")[0], status, EDDY_THREADS=2)
    proxy.await_listening()
    proxy.await_ready()
    assert proxy.client(front).post("hello").text == "up:hello"

    generation = proxy.get("/version").json()["config_generation"]
    for command in commands_of("ExecReload", proxy.process.pid):
        output_of(*command)
    eventually(lambda: proxy.get("/version").json()["config_generation"] > generation, "a reload")


def test_the_default_config_is_local_and_drains_within_the_stop_timeout(eddy):
    done = eddy.lint(PACKAGING / "eddy.yaml")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    config = yaml.safe_load((PACKAGING / "eddy.yaml").read_text())
    listeners = config["http"], config["input"]["http_server"]
    assert {each["address"].split(":")[0] for each in listeners} == {"127.0.0.1"}
    request, drain, stop = (
        int(span.removesuffix("s"))
        for span in (
            listeners[1]["timeout"],
            config.get("drain_delay", "0s"),
            *unit_values("TimeoutStopSec"),
        )
    )
    shutdown = request + 5
    assert shutdown <= stop - drain - 5


@pytest.mark.skipif(not os.access("/usr/bin/systemd-analyze", os.X_OK), reason="needs systemd")
def test_systemd_accepts_the_unit_and_rates_it_as_confined(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/usr/bin/eddy", str(BINARY)))
    output_of("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit)
    output_of("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


def test_the_man_page_has_every_command_with_its_flags(commands):
    source = output_of(PACKAGING / "man-page", BINARY)
    output_of("mandoc", "-T", "lint", "-W", "warning", input=source)
    page = re.sub(".\b", "", output_of("mandoc", "-T", "ascii", "-O", "width=500", input=source))
    sections = {}
    for section in re.split(r"^   eddy ", page, flags=re.MULTILINE):
        path = tuple(section.split("\n")[0].split()) if sections else ()
        terms = re.findall(r"^ {7}(-[\w.-]+(?:, -[\w.-]+)?)", section, re.MULTILINE)
        sections[path] = {"-h", "--help"} | {flag for term in terms for flag in term.split(", ")}
    assert sections == commands


def complete(*words):
    """What Bash offers for the last word."""
    script = """
        source "$0"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _eddy "$1" "${COMP_WORDS[-1]}"
        echo "${COMPREPLY[*]}"
    """
    offered = output_of("bash", "-c", script, PACKAGING / "completion.bash", BINARY, *words)
    return set(offered.split())


def test_completion_offers_every_command_and_flag(commands):
    for path in commands:
        below = {other[-1] for other in commands if other and other[:-1] == path}
        assert complete(*path, "") == below
        inherited = [commands[path[:length]] for length in range(len(path) + 1)]
        assert complete(*path, "-") == set().union(*inherited)


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["li"], {"lint", "list"}),
        (["list", "--format", "js"], {"json", "json-schema"}),
        (["--data-dir", "users", "jou"], {"journal"}),
        (["--data-dir", "=", "users", "jou"], {"journal"}),
        (["pipeline", "--json", "pub"], {"publish"}),
        (["-c", ""], set()),
    ],
)
def test_completion_tells_values_from_commands(words, offered):
    assert complete(*words) == offered


def test_the_plugins_in_the_contributors_guide_compile():
    processor, output = re.findall(
        r"```cpp\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL
    )
    source = processor + output
    output_of("g++", "-std=c++20", "-fsyntax-only", "-I", ROOT, "-x", "c++", "-", input=source)


def test_the_test_in_the_contributors_guide_passes(eddy, tmp_path):
    (source,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL
    )
    # The binary lacks the guide's output, but has one that does the same.
    names = {}
    exec(source.replace("latest: {{", "file: {{codec: all-bytes, "), names)
    names["test_the_file_holds_the_last_message"](eddy, tmp_path)
