"""No spelling of a guarded path leads to another route."""

import pytest

from harness import assert_problem
from hosting import Host, echo
from pipelines import PROXY

pytestmark = pytest.mark.usefixtures("http_version")

KEY = "k" * 32
SHOW = 'root = [%d, @http_server_request_path, path_param("name")]'


def guarded(path, key=KEY):
    return {"path": path, "auth": {"api_key": {"keys": [key]}}}


def serve(eddy, *routes):
    """Each route answers with its number, the path and the parameter `name`."""
    inputs = [
        {
            "http_server": {"path": route} if isinstance(route, str) else route,
            "processors": [{"mapping": SHOW % number}],
        }
        for number, route in enumerate(routes)
    ]
    return eddy("output: {sync_response: {}}", {"input.broker.inputs": inputs})


def reached(proxy, *targets, key=None):
    """The number of the route that answers each target, or else the status."""
    responses = [proxy.post("", target, {"X-Api-Key": key} if key else {}) for target in targets]
    return [each.json()[0] if each.status == 200 else each.status for each in responses]


@pytest.mark.parametrize("wide", ["/", "/{rest:.*}"])
@pytest.mark.parametrize(
    ("path", "variants", "others"),
    [
        (
            "/admin",
            "/admin/ /ADMIN /Admin/ /admin// /admin/;v=1 /admin%2F /%41dmin /admin%5C /%5Cadmin "
            "/admin%3Bv /;%2Fadmin /bento/admin /bento/ADMIN/",
            "/admins /admin/x /admi /bento/x",
        ),
        (
            "/admin/",
            "/admin /ADMIN/x /admin;v=1 /admin%2Fx /Admin%2fx /admin%5Cx /admin%3Bv/x "
            "/bento/admin/x",
            "/admins /x/admin/",
        ),
        ("/u/{name}/keys", "/u/7/keys/ /U/7/KEYS /u/a%2Fb/keys /u/a%2Fb/Keys/ /U/%FF/keys", "/u/7"),
        ("/café/", "/CAF%C3%89/x /caf%C3%A9", "/cafe/"),
    ],
)
def test_a_variant_of_a_guarded_path_reaches_no_open_route(eddy, wide, path, variants, others):
    proxy = serve(eddy, wide, guarded(path))
    for target in variants.split():
        assert reached(proxy, target)[0] in (401, 404), target
    assert set(reached(proxy, *others.split())) == {0}


def test_an_open_prefix_does_not_take_the_slash_of_a_guarded_path(eddy):
    proxy = serve(eddy, "/shop/", guarded("/shop"))
    assert reached(proxy, "/shop", "/shop/", "/shop/7") == [401, 404, 0]


def test_what_the_config_opens_by_name_stays_open(eddy):
    proxy = serve(eddy, "/items", "/items/public/", guarded("/items/"), guarded("/"))
    assert reached(proxy, "/items", "/items/public/a", "/items/PUBLIC/a") == [0, 1, 401]


def test_one_guard_is_no_way_around_another(eddy):
    proxy = serve(eddy, guarded("/"), guarded("/admin/", "x" * 32), guarded("/orders/{name}"))
    assert reached(proxy, "/ADMIN/x", "/admin", "/admin%2Fx", key=KEY) == [404] * 3
    assert reached(proxy, "/ORDERS/7", "/orders/a%2Fb", key=KEY) == [0, 2]


def test_the_root_path_serves_a_guarded_route_beside_a_wide_one(eddy):
    proxy = serve(eddy, "/", guarded("/admin"))
    assert proxy.post("", "/bento/admin", {"X-Api-Key": KEY}).json() == [1, "/admin", None]


def test_a_guard_holds_against_the_routes_of_another_pipeline(eddy):
    host = Host(eddy).start()
    private = echo(f"/admin, auth: {{api_key: {{keys: [{KEY}]}}}}")
    host.publish("private", private, "--api-key", KEY)
    host.publish("public", echo("/admin/"))
    assert_problem(host.post("/admin/"), 404)
    assert host.post("/admin/help").status == 200


@pytest.mark.parametrize("root", ["", "/bento"])
def test_an_encoded_slash_stays_in_its_parameter(eddy, root):
    proxy = serve(eddy, "/items/{name}/info", "/items/")
    for sent, name in (("red%2Fblue", "red/blue"), ("a%2f%2fb", "a//b"), ("a%252Fb", "a%2Fb")):
        path = f"/items/{name}/info".replace("//", "/")
        assert proxy.post("", f"{root}/items/{sent}/info").json() == [0, path, name]


def test_an_encoded_slash_passes_no_guard(eddy):
    proxy = serve(eddy, "/items/{name}/info", guarded("/items/secret/"), "/{name}")
    targets = "/items/secret%2Fx/info", "/items%2Fsecret%2Fx", "/items/SECRET%2Fx/info"
    assert reached(proxy, *targets, "/items/a%2F..%2Fsecret/info") == [401, 401, 404, 400]


def test_an_encoded_slash_stays_encoded_in_an_upstreams_url(eddy, upstream):
    url = upstream.url + "/v2/${! @name }/${! @rest }"
    route = {"input.http_server.path": "/{name}/{rest:.*}", "output.http_client.url": url}
    eddy(PROXY, route).post("", "/red%2Fblue/a/b")
    assert upstream.only_request.target == "/v2/red%2Fblue/a/b"
