"""The admin API of `eddy run`: access, the graph, its traffic, and health."""

import json

from administration import Admin, administered
from harness import BINARY, Reply, eventually, free_port
from harness.system import HOST
from hosting import echo
from journals import SPOOL, stop

GATEWAY = """
    name: shop
    routes:
      - name: api
        host: shop.example
        path: /api/
        processors:
          - try: [{mapping: root = this}]
        proxy: ${UPSTREAM}
        response: {processors: [{mapping: root = content()}]}
      - path: /${HIDDEN:old}
        redirect: /api/
"""
SHOP = {"Host": "shop.example"}


def graph_of(admin):
    (pipeline,) = admin.get("graph")["pipelines"]
    edges = {(edge["from"], edge["to"]) for edge in pipeline["edges"]}
    return {node["id"]: node for node in pipeline["nodes"]}, edges


def stats_of(admin):
    return admin.get("stats")["pipelines"][0]


def checks_of(admin, kind):
    return [check for check in admin.get("health")["checks"] if check["kind"] == kind]


def test_only_the_bearer_header_opens_it(eddy):
    proxy, admin = administered(eddy, echo("/post", extra="logger: {level: debug}"))
    token = admin.token
    for target, headers in [
        ("/v1/server", {}),
        ("/v1/server", {"Authorization": f"Bearer {token[:-1]}"}),
        ("/v1/server", {"Cookie": f"token={token}"}),
        (f"/v1/server?token={token}&access_token={token}", {}),
        ("/v1/nothing", {}),
    ]:
        assert admin.client.get(target, headers).status == 401
    asking = {"Origin": "http://other.example", "Access-Control-Request-Method": "POST"}
    preflight = admin.client.request("OPTIONS", "/v1/failures/drop", headers=asking)
    for response in (preflight, admin.attempt("GET", "server"), admin.attempt("GET", "nothing")):
        assert "Access-Control-Allow-Origin" not in response.headers
        assert response.headers["Cache-Control"] == "no-store"
        assert response.headers["X-Content-Type-Options"] == "nosniff"
    assert preflight.status == 401
    assert proxy.get("/v1/server", {"Authorization": f"Bearer {token}"}).status == 404
    assert token not in proxy.log


def test_it_outlasts_a_reload_and_counts_as_no_traffic(eddy):
    logged = "name: one\n        logger: {access_log: true}"
    proxy, admin = administered(eddy, echo("/post", extra=logged))
    server = admin.get("server")
    assert (server["mode"], server["shards"], server["pipelines"]) == ("run", 2, ["one"])
    admin.refusal(404, "GET", "pipelines")
    before = stats_of(admin)["revision"]
    eddy.write(echo("/new", extra=logged))
    assert proxy.reload() is None
    assert graph_of(admin)[0]["input"]["http"]["path"] == "/new"
    assert stats_of(admin)["revision"] != before
    assert stats_of(admin)["total"]["count"] == 0
    assert "admin" not in proxy.get("/metrics").text
    assert "/v1/" not in proxy.log + proxy.stdout

    eddy.write(echo(f"/x, address: '{HOST}:{admin.client.port}'"))
    assert proxy.reload() is not None
    assert "an address of its own" in proxy.log
    assert admin.get("server")["pipelines"] == ["one"]


def test_eddy_proxy_serves_it_too(eddy, upstream):
    port, admin_port = free_port(), free_port()
    command = [str(BINARY), "proxy", "--listen", f"{HOST}:{port}", "--to", upstream.url]
    proxy = eddy.spawn([*command, "--admin", f"{HOST}:{admin_port}"], port)
    proxy.await_listening()
    assert "routes.0" in graph_of(Admin(proxy, admin_port, eddy.folder / "eddy-data"))[0]


def test_a_successor_takes_the_admin_address_over(eddy):
    config = f"""
        listeners: [{{name: main, address: "{HOST}:{free_port()}", reuse_port: true}}]
        routes: [{{redirect: /}}]
    """
    old, admin = administered(eddy, config + "    name: old")
    administered(eddy, config + "    name: new", admin.client.port)
    stop(old)
    assert admin.get("server")["pipelines"] == ["new"]


def test_a_finite_input_still_ends_the_process(eddy):
    done = eddy.run("output: {stdout: {}}", stdin="a", flags=("--admin", f"{HOST}:{free_port()}"))
    assert (done.returncode, done.stdout) == (0, "a\n")


def test_the_graph_of_a_pipeline_follows_its_messages(eddy):
    config = """
        input: {http_server: {}}
        buffer: {memory: {}}
        pipeline: {processors: [{label: clean, mapping: root = this}]}
        output: {broker: {outputs: [{drop: {}}, {file: {path: out}}]}}
    """
    nodes, edges = graph_of(administered(eddy, config)[1])
    assert [node["kind"] for node in nodes.values()] == [
        *("input", "buffer", "processor"),
        *["output"] * 3,
    ]
    assert edges == {
        ("input", "buffer"),
        ("buffer", "pipeline.processors.0"),
        ("pipeline.processors.0", "output"),
        ("output", "output.broker.outputs.0"),
        ("output", "output.broker.outputs.1"),
    }
    assert nodes["pipeline.processors.0"]["label"] == "clean"


def test_each_node_of_a_gateway_belongs_to_its_route(eddy, upstream):
    _, admin = administered(eddy, GATEWAY, HIDDEN="s3cr3t-of-the-path")
    nodes, edges = graph_of(admin)
    assert all(node["route"] == name[: len("routes.0")] for name, node in nodes.items())
    assert {to for _, to in edges} == nodes.keys() - {"routes.0", "routes.1"}
    assert nodes["routes.0"]["http"]["hosts"] == ["shop.example"]
    assert nodes["routes.0.processors.0.try.0"]["parent"] == "routes.0.processors.0"
    assert nodes["routes.0.response.processors.0"]["parent"] == "routes.0.response"
    assert nodes["routes.1"]["http"]["path"] == "/${HIDDEN}"
    assert "is running" in admin.refusal(404, "GET", "graph", pipeline="other")


def test_traffic_is_counted_for_each_node_and_kept(eddy, upstream):
    proxy, admin = administered(eddy, GATEWAY)
    upstream.answer(Reply(), Reply(), Reply(500))
    statuses = [proxy.post(body, "/api/", SHOP).status for body in ("{}", "{}", "{}", "{")]
    assert statuses == [200, 200, 500, 400]
    eventually(lambda: stats_of(admin)["total"]["count"] == 4, "the responses to be counted")
    nodes = stats_of(admin)["nodes"]
    assert nodes.keys() <= graph_of(admin)[0].keys()
    counts = {name: (node["count"], node["errors"]) for name, node in nodes.items()}
    assert counts["routes.0"] == (4, 1)
    assert counts["routes.0.processors.0.try.0"] == (4, 1)
    assert "routes.1" not in counts

    def counted(**query):
        history = admin.get("history", **query)
        return sum(point["rate"] for point in history["points"]) * history["step_seconds"]

    def busy():
        proxy.post("{}", "/api/", SHOP)
        return counted() > 0

    eventually(busy, "a step of the history", timeout=30)
    assert counted(node="routes.0") > 0
    assert counted(pipeline="shop") > 0
    assert counted(node="routes.1") == 0
    route = stats_of(admin)["nodes"]["routes.0"]
    assert route["rate"] > 0
    assert 0 < route["p50_ms"] <= route["p99_ms"]


def test_a_thousand_routes_are_described(eddy, upstream):
    routes = [{"path": f"/r{i}/", "proxy": upstream.url} for i in range(1000)]
    proxy, admin = administered(eddy, json.dumps({"routes": routes}))
    assert proxy.get("/r999/").status == 200
    assert len(graph_of(admin)[0]) == 2000
    assert "routes.999.proxy" in stats_of(admin)["nodes"]
    assert {check["state"] for check in admin.get("health")["checks"]} == {"up"}


def test_health_shows_an_upstream_and_the_journal(eddy, upstream):
    upstream.stop()
    proxy, admin = administered(eddy, SPOOL)
    assert proxy.post("a").status == 200
    eventually(lambda: admin.get("health")["checks"][0]["state"] == "down", "the outage to show")
    (server,) = checks_of(admin, "upstream")
    assert (server["node"], server["state"]) == ("output.spool.output", "down")

    upstream.answer(Reply(400))
    upstream.start()

    def degraded():
        return [check for check in checks_of(admin, "journal") if check["state"] == "degraded"]

    (queue,) = eventually(degraded, "the entry to be set aside", timeout=30)
    assert (queue["node"], queue["figures"]["set_aside"]) == ("output", 1)
    assert stats_of(admin)["total"]["count"] == 1


def test_health_shows_kafka(eddy, mock_kafka):
    config = """
        input: {http_server: {}}
        output: {kafka: {addresses: ["${KAFKA}"], topic: "${TOPIC}"}}
    """
    _, admin = administered(eddy, config)

    def states():
        return {check["kind"]: check["state"] for check in admin.get("health")["checks"]}

    eventually(lambda: states().get("kafka") == states()["output"] == "up", "Kafka to be up")
    mock_kafka.down()
    eventually(lambda: states()["kafka"] == states()["output"] == "down", "the outage", timeout=30)
