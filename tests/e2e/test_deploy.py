"""deploy/, as far as it runs without containers: eddy's commands and configs, on 127.0.0.1."""

import json
import re
from pathlib import PurePosixPath

import pytest
import yaml

from harness import BINARY, ROOT, eventually, free_port

DEPLOY = ROOT / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
OBJECTS = {
    (each["kind"], each["metadata"]["name"]): each
    for file in sorted(DEPLOY.glob("kubernetes/*.yaml"))
    for each in yaml.safe_load_all(file.read_text())
}
WORKLOADS = {
    name: each["spec"] for (_, name), each in OBJECTS.items() if "template" in each.get("spec", {})
}
# What eddy may take after `shutdown_timeout`, with room to spare.
EXIT_SECONDS = 5


def seconds(span):
    return int(span.removesuffix("s"))


def timeouts(node):
    if isinstance(node, dict):
        yield from [node["timeout"]] if "timeout" in node else []
        node = list(node.values())
    for child in node if isinstance(node, list) else []:
        yield from timeouts(child)


def stop_seconds(config):
    drain = seconds(config.get("drain_delay", "0s"))
    derived = max([20, *(seconds(span) + 5 for span in timeouts(config))])
    return drain + seconds(config.get("shutdown_timeout", f"{derived}s")) + EXIT_SECONDS


class Network(dict):
    """Gives each port of a pod or a container a free one on 127.0.0.1."""

    def __missing__(self, port):
        self[port] = free_port()
        return self[port]

    def localize(self, text):
        address = r"(?:0\.0\.0\.0|127\.0\.0\.1):(\d+)"
        return re.sub(address, lambda found: f"127.0.0.1:{self[int(found[1])]}", text)


class Container:
    """One of a pod, with the config that its arguments and mounts lead to."""

    def __init__(self, pod, spec):
        self.spec = spec
        self.mounts = {mount["mountPath"]: mount["name"] for mount in spec["volumeMounts"]}
        self.variables = {each["name"]: each["value"] for each in spec["env"]}
        path = PurePosixPath(spec["args"][-1])
        (volume,) = (v for v in pod["volumes"] if v["name"] == self.mounts[str(path.parent)])
        self.text = OBJECTS["ConfigMap", volume["configMap"]["name"]]["data"][path.name]
        self.config = yaml.safe_load(self.text)

    def port(self, name):
        named = {each["name"]: each["containerPort"] for each in self.spec.get("ports", [])}
        return named.get(name, name)

    def start(self, eddy, network, kafka):
        """Runs it until all of its probes succeed."""
        file = eddy.write(network.localize(self.text), f"{free_port()}.yaml")
        probes = [value["httpGet"] for key, value in self.spec.items() if key.endswith("Probe")]
        (port,) = {self.port(probe["port"]) for probe in probes}
        command = [str(BINARY), *self.spec["args"][:-1], file]
        variables = self.variables | {"KAFKA": kafka.bootstrap, "EDDY_DATA_DIR": f"{file}.data"}
        process = eddy.spawn(command, network[port], **variables)
        process.await_listening()
        process.await_ready()
        assert {process.get(probe["path"]).status for probe in probes} == {200}
        return process


def containers_of(name):
    pod = WORKLOADS[name]["template"]["spec"]
    return [Container(pod, each) for each in pod.get("initContainers", []) + pod["containers"]]


@pytest.fixture
def start_pod(eddy, mock_kafka):
    """Runs a workload's pod. Returns its eddy, and a client of its Service if it has one."""

    def start(name):
        network = Network()
        for container in containers_of(name):
            # Nothing here routes callers by readiness, so there is nobody to wait for.
            container.text = re.sub(r"drain_delay: \w+", "drain_delay: 0s", container.text)
            process = container.start(eddy, network, mock_kafka)
        if not (service := OBJECTS.get(("Service", name))):
            return process, None
        assert service["spec"]["selector"] == WORKLOADS[name]["template"]["metadata"]["labels"]
        (port,) = service["spec"]["ports"]
        return process, process.client(network[container.port(port["targetPort"])])

    return start


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_pods_configs_lint_and_drain_within_its_grace_period(eddy, name):
    containers = containers_of(name)
    for each in containers:
        done = eddy.command("lint", eddy.write(each.text), **each.variables)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        assert each.config["http"]["address"].startswith("0.0.0.0:"), "probes come from outside"
    grace = WORKLOADS[name]["template"]["spec"]["terminationGracePeriodSeconds"]
    assert sum(stop_seconds(each.config) for each in containers) <= grace


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_pod_runs_this_version_unprivileged_as_the_images_user(eddy, name):
    (user,) = re.findall(r"^USER (\d+):", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    context = WORKLOADS[name]["template"]["spec"]["securityContext"]
    assert (context["runAsNonRoot"], context["runAsUser"]) == (True, int(user))
    for each in containers_of(name):
        assert each.spec["image"] == ":".join(eddy.command("--version").stdout.split())
        assert each.spec["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }


def test_the_sidecars_journal_is_on_a_claim_with_room_for_it():
    (data_dir,) = re.findall(r"EDDY_DATA_DIR=(\S+)", (DEPLOY / "Dockerfile").read_text())
    sidecar = containers_of("eddy-sidecar")[-1]
    (claim,) = WORKLOADS["eddy-sidecar"]["volumeClaimTemplates"]
    assert sidecar.mounts[data_dir] == claim["metadata"]["name"]
    journal = int(sidecar.config["limits"]["max_journal_bytes"].removesuffix("GiB"))
    assert int(claim["spec"]["resources"]["requests"]["storage"].removesuffix("Gi")) > journal
    assert f"journal:{data_dir}" in COMPOSE["sidecar"]["volumes"]


def assert_greets_and_archives(caller, kafka):
    assert caller.post('{"name":"Ada"}').json() == {"greeting": "Hello, Ada!"}
    record = json.loads(eventually(kafka.values, "the record")[0])
    assert (record["request"]["body"], record["response"]["status"]) == ('{"name":"Ada"}', 200)


def assert_quotes(caller):
    answer = caller.post('{"item":"tea","quantity":3}', "/quotes")
    assert answer.json() == {"item": "tea", "cents": 750}


def await_partitions(worker):
    eventually(lambda: worker.metrics()("eddy_kafka_assigned_partitions"), "partitions")


def test_the_sidecar_pod_proxies_and_archives(start_pod, mock_kafka):
    mock_kafka.use_topic("exchanges")
    _, caller = start_pod("eddy-sidecar")
    assert_greets_and_archives(caller, mock_kafka)


def test_a_worker_pod_answers_a_front_pod(start_pod, mock_kafka):
    for topic in ("quote_requests", "quote_requests_dead", "quote_replies"):
        mock_kafka.create_topic(topic)
    worker, _ = start_pod("eddy-worker")
    _, caller = start_pod("eddy-front")
    await_partitions(worker)
    assert_quotes(caller)


@pytest.fixture
def start_service(eddy, mock_kafka):
    """Runs a Compose service. Returns its eddy, and a client of the port that it publishes."""
    networks = {name: Network() for name in COMPOSE}

    def resolve(value):
        if value in COMPOSE["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].split("://"):
            return mock_kafka.bootstrap
        peer = r"//(\w+):(\d+)"
        return re.sub(peer, lambda found: f"//127.0.0.1:{networks[found[1]][int(found[2])]}", value)

    def start(name, status_port):
        service, network = COMPOSE[name], networks[name]
        source, target, _ = service["volumes"][0].split(":")
        *arguments, path = (network.localize(word) for word in service["command"])
        config = DEPLOY / source / PurePosixPath(path).relative_to(target)
        assert stop_seconds(yaml.safe_load(config.read_text())) <= seconds(
            service["stop_grace_period"]
        )
        if "-s" not in arguments:
            arguments += ["-s", f"http.address=127.0.0.1:{network[status_port]}"]
        variables = {
            key: resolve(network.localize(value))
            for key, value in service.get("environment", {}).items()
        }
        command = [str(BINARY), *arguments, str(config)]
        process = eddy.spawn(command, network[status_port], EDDY_THREADS=2, **variables)
        process.await_listening()
        process.await_ready()
        if "ports" not in service:
            return process, None
        host, _, port = service["ports"][0].split(":")
        assert host == "127.0.0.1"
        return process, process.client(network[int(port)])

    return start


def test_composes_sidecar_proxies_and_archives(start_service, mock_kafka):
    start_service("service", 9000)
    _, caller = start_service("sidecar", 4195)
    assert_greets_and_archives(caller, mock_kafka)


def test_composes_worker_answers_its_front(start_service, mock_kafka):
    for topic in ("quote_requests", "quote_replies"):
        mock_kafka.create_topic(topic)
    worker, _ = start_service("worker", 4196)
    _, caller = start_service("front", 4195)
    await_partitions(worker)
    assert_quotes(caller)
