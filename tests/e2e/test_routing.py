"""Which requests an http_server input takes."""

import pytest

from harness import Client, assert_problem, free_port, in_parallel
from pipelines import ECHO, mapped, under

pytestmark = pytest.mark.usefixtures("http_version")

INPUT = "input.http_server"


@pytest.fixture(params=["shared listener", "own address"])
def serve(request, eddy):
    """Starts an input on either kind of listener, and returns a client of it."""

    def start(config, **fields):
        if request.param == "shared listener":
            return eddy(config, under(INPUT, **fields))
        port = free_port()
        eddy(config, under(INPUT, address=f"127.0.0.1:{port}", **fields))
        return Client(port)

    return start


def statuses(proxy, *targets):
    return [proxy.post(target=target).status for target in targets]


def test_a_path_matches_exactly(serve):
    proxy = serve(ECHO)
    assert statuses(proxy, "/post", "/post?a=b", "/p%6Fst") == [200] * 3
    for target in ("/", "/nope", "/post/", "/POST", "/posts", "/post/x"):
        assert_problem(proxy.post(target=target), 404)


def test_a_trailing_slash_makes_a_prefix(serve):
    proxy = serve(ECHO, path="/api/")
    assert statuses(proxy, "/api/", "/api/a/b", "/api", "/apis/") == [200, 200, 404, 404]


def test_a_parameter_takes_one_decoded_segment(serve):
    proxy = serve(mapped('root = [@id, path_param("id"), @part]'), path="/u/{id}/x/{part}")
    assert proxy.post(target="/u/a%20b/x/7").json() == ["a b", "a b", "7"]
    assert statuses(proxy, "/u/a/b/x/7", "/u/a/x/") == [404] * 2


def test_a_parameter_may_have_a_pattern(serve):
    proxy = serve(mapped("root = [@id, @rest]"), path="/u/{id:[0-9]+}/{rest:.*}")
    assert proxy.post(target="/u/42/a/b").json() == ["42", "a/b"]
    assert_problem(proxy.post(target="/u/4x/a"), 404)


def test_only_post_is_allowed_by_default(serve):
    proxy = serve(ECHO)
    for verb in ("GET", "PUT", "DELETE", "OPTIONS"):
        response = proxy.request(verb)
        assert_problem(response, 405)
        assert response.headers["Allow"] == "POST"


def test_allowed_verbs(serve):
    proxy = serve(mapped("root = @http_server_verb"), allowed_verbs=["GET", "PUT"])
    assert [proxy.request(verb).text for verb in ("GET", "PUT")] == ["GET", "PUT"]
    refusal = proxy.post()
    assert_problem(refusal, 405)
    assert refusal.headers["Allow"].replace(" ", "") == "GET,PUT"


def test_dot_segments_are_refused(serve):
    proxy = serve(ECHO, path="/api/")
    for target in ("/api/../x", "/api/./x", "/api/..", "/api/%2e%2E/x", "/api/a%2F..%2Fb"):
        assert_problem(proxy.post(target=target), 400)
    assert statuses(proxy, "/api/a..b", "/api/.hidden", "/api/x?up=/../") == [200] * 3


def test_an_input_with_its_own_address_is_apart_from_the_service_endpoints(eddy):
    own = Client(free_port())
    service = eddy(ECHO, {f"{INPUT}.address": f"127.0.0.1:{own.port}"})
    assert own.post("hello").text == "hello"
    assert_problem(own.get("/ping"), 404)
    assert_problem(service.post("hello"), 404)


def test_replies_return_to_their_own_input_through_a_broker(eddy, upstream):
    other = Client(free_port())
    config = """
        input:
          broker:
            inputs:
              - http_server: {path: /a}
                processors:
                  - mapping: root = "a" + content().string()
              - http_server:
                  address: 127.0.0.1:${OTHER_PORT}
                  sync_response: {status: "202"}
                processors:
                  - mapping: root = "b" + content().string()
          processors:
            - mapping: root = content().uppercase()
        output:
          http_client:
            url: ${UPSTREAM}
            propagate_response: true
    """
    proxy = eddy(config, OTHER_PORT=other.port)

    def call(n):
        response = other.post(str(n)) if n % 2 else proxy.post(str(n), "/a")
        return response.status, response.text

    expected = [(202, f"up:B{n}") if n % 2 else (200, f"up:A{n}") for n in range(40)]
    assert in_parallel(40, call) == expected


def test_a_broker_keeps_serving_after_its_finite_input_has_ended(eddy, upstream):
    proxy = eddy("""
        input:
          broker:
            inputs:
              - generate: {count: 1, mapping: 'root = "generated"'}
              - http_server: {}
        output:
          http_client:
            url: ${UPSTREAM}
            propagate_response: true
    """)
    upstream.await_requests(1)
    assert proxy.post("posted").text == "up:posted"
    assert upstream.bodies == ["generated", "posted"]


@pytest.mark.parametrize("wide", ["/{rest:.*}", "/{user}/{repo}", "/"])
@pytest.mark.parametrize("target", ["/admin/users", "/admin;v=1/users", "/;/admin/users"])
def test_a_wider_route_cannot_take_what_is_under_a_guarded_prefix(eddy, wide, target):
    guarded = {"path": "/admin/", "auth": {"api_key": {"keys": ["sesame"]}}}
    routes = [{"http_server": {"path": wide}}, {"http_server": guarded}]
    proxy = eddy("output: {sync_response: {}}", {"input.broker.inputs": routes})
    assert_problem(proxy.post("hello", target), 401)
    assert proxy.post("hello", "/some/one").text == "hello"


def test_a_message_for_the_path_of_a_service_endpoint_reaches_its_route(eddy):
    proxy = eddy(ECHO, under(INPUT, path="/stats"))
    assert proxy.post("hello", "/stats").text == "hello"
    assert "eddy_config_generation" in proxy.get("/stats").text
