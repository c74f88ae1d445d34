"""What is measured."""

import gzip
import json
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from backend_cases import backend_cases
from cases import Broker, Case, Method, Suite
from programs import BENTO, EDDY, H2O, HAPROXY, NGHTTPX, NGINX, RELAY
from workloads import (
    BROWSING,
    GRPC_CALL,
    ORDER,
    PAGE,
    Workload,
    compact,
    many_orders,
    mapped_order,
    orders_without_card,
    padded_order,
    page_of_rows,
    varied_orders,
    without_card,
)

_NGINX = ("nginx",)
_PEERS = ("nginx", "haproxy")
_TLS = Workload(tls=True)
_LARGE = Workload(body=padded_order(1_000_000))
_CLOSING = Workload(headers={"Connection": "close"})
_NEW_TLS = replace(_CLOSING, tls=True, connections=8)
_CROWD = Workload(connections=10_000)

_TOKENS = Workload(tokens=1000)
_GZIP = Case(
    "bento-gzip",
    BENTO,
    "gzip.yaml",
    (),
    Workload(page_of_rows(32_000)),
    json.loads,
    read_reply=lambda body: json.loads(gzip.decompress(body)),
)
_PAGE = Case("nginx-browser", NGINX, "nginx.conf", (), BROWSING, lambda _: json.loads(PAGE))

_ACKNOWLEDGING = Case(
    "bento-webhook", EDDY, "bento-webhook.yaml", expected_reply=lambda _: b"", read_reply=bytes
)

_NGINX_BUFFERS = {"DIRECTIVES": "proxy_buffer_size 32k; proxy_buffers 4 32k;"}
_HAPROXY_JWT = {
    "DIRECTIVES": 'http-request deny unless { http_auth_bearer,jwt_verify(RS256,"issuer.pem") 1 }'
}
_EDDY_JWT = {"DIRECTIVES": "auth: {jwt: {public_key_file: issuer.pem}}"}
_NGINX_TLS = {
    "LISTEN_OPTIONS": "ssl",
    "DIRECTIVES": "ssl_protocols TLSv1.3; ssl_certificate cert.pem; ssl_certificate_key key.pem;",
}
_HAPROXY_TLS = {"LISTEN_OPTIONS": "ssl crt cert.pem"}
_NGINX_WEBSOCKET = {
    "DIRECTIVES": "location = /post { proxy_pass http://service; proxy_http_version 1.1;"
    " proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;"
    " proxy_buffer_size 64k; proxy_buffers 4 64k; }"
}
_NGINX_LOGGING = {"DIRECTIVES": "access_log access.log combined buffer=64k;"}
# Neither setting writes a body to a file. The cheaper one depends on the machine, so both run.
_NGINX_WHOLE = {"DIRECTIVES": "client_body_buffer_size 1m;"}
_NGINX_STREAMED = {"DIRECTIVES": "client_body_buffer_size 512k; proxy_request_buffering off;"}


def _removing_a_field(job: str, size: str, workload: Workload) -> tuple[Case, ...]:
    peer = f"nginx-lua-{job}-{size}"
    return (
        Case(peer, NGINX, "nginx-lua.conf", (), workload, without_card),
        Case(f"eddy-{job}-{size}", EDDY, f"eddy-{job}.yaml", (peer,), workload, without_card),
    )


def _echoing(size: str, message: bytes) -> tuple[Case, ...]:
    workload = Workload(message, websocket=True)
    nginx, haproxy = f"nginx-websocket-{size}", f"haproxy-websocket-{size}"
    return (
        Case(nginx, NGINX, "nginx.conf", (), workload, variables=_NGINX_WEBSOCKET),
        Case(haproxy, HAPROXY, "haproxy.cfg", (), workload),
        Case(f"eddy-websocket-{size}", EDDY, "eddy-http2.yaml", (nginx, haproxy), workload),
    )


def _counting_rows(name: str, config: str, baselines: tuple[str, ...] = ()) -> Case:
    rows = json.loads(page_of_rows(1000))["rows"]
    counts = sorted(Counter(int(row["active"]) for row in rows).items())
    expected = [{"active": active, "count": count} for active, count in counts]
    return Case(name, EDDY, config, baselines, Workload(compact(rows)), lambda _: expected)


def eddy_with_routes(count: int, *baselines: str) -> Case:
    others = "\n".join(f"  - path: /service{n}/" for n in range(count - 1))
    return Case(
        f"eddy-{count}-routes",
        EDDY,
        "eddy-routes.yaml",
        baselines,
        variables={"ROUTES": others, "DEFAULTS": ""},
    )


def nginx_with_routes(count: int) -> Case:
    others = "".join(
        f"location /service{n}/ {{ proxy_pass http://service; }}\n" for n in range(count - 1)
    )
    return Case(f"nginx-{count}-routes", NGINX, "nginx.conf", variables={"DIRECTIVES": others})


def _changing_a_response(name: str, workload: Workload) -> tuple[Case, ...]:
    peer = f"nginx-lua-response-{name}"
    return (
        Case(peer, NGINX, "nginx-lua-response.conf", (), workload, orders_without_card),
        Case(
            f"eddy-response-{name}",
            EDDY,
            "eddy-response.yaml",
            (peer,),
            workload,
            orders_without_card,
        ),
    )


def _compressing(name: str, orders: int, connections: int | None = None) -> tuple[Case, ...]:
    peer = f"nginx-gzip-{name}"
    workload = Workload(varied_orders(orders), {"Accept-Encoding": "gzip"}, connections=connections)
    return (
        Case(peer, NGINX, "nginx-gzip.conf", (), workload, json.loads),
        Case(f"eddy-gzip-{name}", EDDY, "eddy-compress.yaml", (peer,), workload, json.loads),
    )


def _over_http2(name: str, workload: Workload) -> tuple[Case, ...]:
    eddy: dict[str, str] = {}
    h2o: dict[str, str] = {}
    if workload.tls:
        eddy["DIRECTIVES"] = "cert_file: cert.pem\n  key_file: key.pem"
        h2o["DIRECTIVES"] = (
            "ssl: {certificate-file: cert.pem, key-file: key.pem, ocsp-update-interval: 0}"
        )
        nghttpx = {"DIRECTIVES": "certificate-file=cert.pem\nprivate-key-file=key.pem"}
        haproxy = {"LISTEN_OPTIONS": "ssl crt cert.pem alpn h2"}
    else:
        nghttpx, haproxy = {"LISTEN_OPTIONS": ";no-tls"}, {"LISTEN_OPTIONS": "proto h2"}
    if workload.is_grpc:
        eddy["SCHEME"] = "h2c"
        nghttpx["UPSTREAM_OPTIONS"], haproxy["UPSTREAM_OPTIONS"] = ";;proto=h2", "proto h2"
    peers = [
        Case(f"nghttpx-{name}", NGHTTPX, "nghttpx.conf", (), workload, variables=nghttpx),
        Case(f"haproxy-{name}", HAPROXY, "haproxy.cfg", (), workload, variables=haproxy),
    ]
    # Debian's h2o speaks only HTTP/1.1 to an upstream.
    if not workload.is_grpc:
        peers.append(Case(f"h2o-{name}", H2O, "h2o.conf", (), workload, variables=h2o))
    names = tuple(peer.name for peer in peers)
    return (*peers, Case(f"eddy-{name}", EDDY, "eddy-http2.yaml", names, workload, variables=eddy))


SUITES = (
    Suite(
        "base",
        "Proxying, mapping and archiving a 1 KB order",
        Method.STEADY,
        100,
        (
            Case("relay", RELAY, None, _NGINX),
            Case("nginx", NGINX, "nginx.conf"),
            Case("haproxy", HAPROXY, "haproxy.cfg", _NGINX),
            Case("eddy", EDDY, "eddy.yaml", _PEERS),
            Case("eddy-forward", EDDY, "eddy-forward.yaml", _PEERS),
            Case("eddy-mapping", EDDY, "eddy-mapping.yaml", _NGINX, expected_reply=mapped_order),
            Case("eddy-kafka", EDDY, "eddy-kafka.yaml", _NGINX, broker=Broker.MOCK),
            Case("eddy-tap", EDDY, "eddy-tap.yaml", _NGINX, broker=Broker.MOCK),
            Case("bento", BENTO, "bento.yaml", ("eddy",)),
            Case(
                "bento-mapping",
                BENTO,
                "bento-mapping.yaml",
                ("eddy-mapping",),
                expected_reply=mapped_order,
            ),
        ),
        seconds=0.2,
    ),
    Suite(
        "browser",
        "Proxying a browser's GET with a 16 KB answer, and checking 1,000 RS256 tokens that repeat",
        Method.STEADY,
        40,
        (
            replace(_PAGE, variables=_NGINX_BUFFERS),
            replace(_PAGE, name="haproxy-browser", program=HAPROXY, config="haproxy.cfg"),
            replace(
                _PAGE,
                name="eddy-browser",
                program=EDDY,
                config="eddy-forward.yaml",
                baselines=("nginx-browser", "haproxy-browser"),
            ),
            Case("haproxy-jwt", HAPROXY, "haproxy.cfg", (), _TOKENS, variables=_HAPROXY_JWT),
            Case(
                "eddy-jwt",
                EDDY,
                "eddy-forward.yaml",
                ("haproxy-jwt",),
                _TOKENS,
                variables=_EDDY_JWT,
            ),
        ),
        seconds=0.2,
    ),
    Suite(
        "mapping",
        "Dropping a field with a mapping before proxying, and compressing with a processor",
        Method.STEADY,
        20,
        (
            *_removing_a_field("drop", "1kb", Workload()),
            *_removing_a_field("drop", "32kb", Workload(page_of_rows(32_000))),
            *_removing_a_field("drop", "1mb", Workload(page_of_rows(1_000_000), connections=8)),
            _GZIP,
            replace(
                _GZIP,
                name="eddy-gzip",
                program=EDDY,
                baselines=("bento-gzip",),
                replies_no_longer=True,
            ),
        ),
        upstream_config="upstream-reading.nginx.conf",
        seconds=0.3,
    ),
    Suite(
        "observing",
        "Proxying with an access log, and with traces of 1% of the requests",
        Method.STEADY,
        60,
        (
            Case("nginx-logged", NGINX, "nginx.conf", _NGINX, variables=_NGINX_LOGGING),
            Case("eddy-logged", EDDY, "eddy-logged.yaml", ("nginx-logged", "eddy")),
            Case("eddy-traced", EDDY, "eddy-traced.yaml", ("eddy",)),
        ),
        seconds=0.2,
    ),
    Suite(
        "features",
        "Proxying with a spool, with parsing, and with a token to check",
        Method.STEADY,
        20,
        (
            Case(
                "eddy-spool",
                EDDY,
                "eddy-spool.yaml",
                ("nginx", "eddy-kafka"),
                broker=Broker.MOCK,
                spools=True,
            ),
            Case("eddy-json", EDDY, "eddy-json.yaml", _NGINX),
            Case("eddy-token", EDDY, "eddy-token.yaml", ("nginx", "eddy-json"), needs_token=True),
        ),
        seconds=0.4,
    ),
    Suite(
        "redaction",
        "Removing a field before proxying, and archiving with credentials masked",
        Method.STEADY,
        20,
        (
            *_removing_a_field("redact", "1kb", Workload()),
            *_removing_a_field("redact", "32kb", Workload(body=many_orders(32))),
            *_removing_a_field("redact", "1mb", Workload(body=many_orders(1000), connections=8)),
            Case(
                "eddy-sidecar",
                EDDY,
                "eddy-sidecar.yaml",
                ("nginx", "eddy-spool"),
                broker=Broker.MOCK,
                spools=True,
            ),
        ),
        upstream_config="upstream-reading.nginx.conf",
        seconds=0.4,
    ),
    Suite(
        "gateway",
        "Finding a route among many, and removing a field from a response",
        Method.STEADY,
        20,
        (
            nginx_with_routes(1000),
            eddy_with_routes(10, "nginx-1000-routes"),
            eddy_with_routes(1000, "nginx-1000-routes"),
            eddy_with_routes(10_000, "eddy-10-routes"),
            *_changing_a_response("1kb", Workload()),
            *_changing_a_response("32kb", Workload(body=many_orders(32))),
            *_changing_a_response("1mb", Workload(body=many_orders(1000), connections=8)),
        ),
        upstream_config="upstream-echo.nginx.conf",
        seconds=0.3,
    ),
    Suite(
        "compress",
        "Compressing a response with gzip at level 1",
        Method.WRK,
        10,
        (*_compressing("1kb", 1), *_compressing("32kb", 32), *_compressing("1mb", 1000, 8)),
        upstream_config="upstream-echo.nginx.conf",
    ),
    Suite(
        "kafka",
        "Proxying with an acknowledged copy in Apache Kafka, or in a mock 20 ms away",
        Method.STEADY,
        30,
        (
            Case("eddy-kafka-real", EDDY, "eddy-kafka.yaml", _NGINX, broker=Broker.REAL),
            Case("eddy-kafka-slow", EDDY, "eddy-kafka.yaml", _NGINX, broker=Broker.SLOW),
            # Bento cannot use the mock, which names no controller.
            Case(
                "bento-kafka", BENTO, "bento-kafka.yaml", ("eddy-kafka-real",), broker=Broker.REAL
            ),
        ),
        seconds=0.4,
    ),
    Suite(
        "backends",
        "Redis, PostgreSQL, S3, Kafka, schemas and a workflow. A name ends with the JSON's size",
        Method.STEADY,
        8,
        tuple(backend_cases()),
        seconds=0.3,
        by_config=True,
    ),
    Suite(
        "tls",
        "Terminating TLS 1.3, with AES-256-GCM and a P-256 key",
        Method.STEADY,
        50,
        (
            Case("nginx-tls", NGINX, "nginx.conf", (), _TLS, variables=_NGINX_TLS),
            Case("eddy-tls", EDDY, "eddy-tls.yaml", ("nginx-tls",), _TLS),
        ),
        seconds=0.2,
    ),
    Suite(
        "http2",
        "Proxying HTTP/2 to HTTP/1.1, and unary gRPC. A name ends with connections x streams",
        Method.H2LOAD,
        8,
        (
            *_over_http2("h2c-4x16", Workload(connections=4, streams=16)),
            *_over_http2("h2c-64x1", Workload(connections=64, streams=1)),
            *_over_http2("h2-4x16", replace(_TLS, connections=4, streams=16)),
            *_over_http2("h2-64x1", replace(_TLS, connections=64, streams=1)),
            *_over_http2("grpc-4x16", replace(GRPC_CALL, connections=4, streams=16)),
            *_over_http2("grpc-64x1", replace(GRPC_CALL, connections=64, streams=1)),
        ),
        seconds=0.4,
    ),
    Suite(
        "large",
        "Proxying a 1 MB body",
        Method.STEADY,
        25,
        (
            Case("nginx-1mb-whole", NGINX, "nginx.conf", (), _LARGE, variables=_NGINX_WHOLE),
            Case("nginx-1mb-streamed", NGINX, "nginx.conf", (), _LARGE, variables=_NGINX_STREAMED),
            Case("eddy-1mb", EDDY, "eddy.yaml", ("nginx-1mb-whole", "nginx-1mb-streamed"), _LARGE),
        ),
        upstream_config="upstream-reading.nginx.conf",
        seconds=0.3,
    ),
    Suite(
        "close",
        "Proxying with a new connection for each request",
        Method.WRK,
        20,
        (
            Case("nginx-close", NGINX, "nginx.conf", (), _CLOSING),
            Case("eddy-close", EDDY, "eddy.yaml", ("nginx-close",), _CLOSING),
        ),
    ),
    Suite(
        "handshake",
        "Proxying with a new connection and a full TLS 1.3 handshake for each request",
        Method.STEADY,
        10,
        (
            Case("nginx-handshake", NGINX, "nginx.conf", (), _NEW_TLS, variables=_NGINX_TLS),
            Case("haproxy-handshake", HAPROXY, "haproxy.cfg", (), _NEW_TLS, variables=_HAPROXY_TLS),
            Case(
                "eddy-handshake",
                EDDY,
                "eddy-tls.yaml",
                ("nginx-handshake", "haproxy-handshake"),
                _NEW_TLS,
            ),
        ),
        seconds=0.2,
    ),
    Suite(
        "websocket",
        "Passing a WebSocket message to the upstream, and its echo back",
        Method.STEADY,
        10,
        (*_echoing("1kb", ORDER), *_echoing("32kb", many_orders(32))),
        upstream_config="upstream-websocket.nginx.conf",
        seconds=0.2,
    ),
    Suite(
        "webhook",
        "Answering as soon as the message is on disk, and a query over five rows",
        Method.STEADY,
        8,
        (
            replace(_ACKNOWLEDGING, name="eddy-webhook", config="eddy-webhook.yaml", spools=True),
            replace(_ACKNOWLEDGING, program=BENTO, baselines=("eddy-webhook",)),
            _counting_rows("eddy-sql", "eddy-sql.yaml", ("bento-count", "eddy-count")),
            replace(_counting_rows("bento-count", "count.yaml"), program=BENTO),
            _counting_rows("eddy-count", "count.yaml"),
        ),
        seconds=0.3,
    ),
    Suite(
        "scale",
        "Proxying with more connections, and with two shards",
        Method.STEADY,
        16,
        (
            Case("nginx-6400", NGINX, "nginx.conf", _NGINX, Workload(connections=6400)),
            Case("eddy-640", EDDY, "eddy.yaml", ("eddy",), Workload(connections=640)),
            Case("eddy-6400", EDDY, "eddy.yaml", ("eddy",), Workload(connections=6400)),
            Case("eddy-2-shards", EDDY, "eddy.yaml", ("eddy",), threads=2),
        ),
    ),
    Suite(
        "latency",
        "Proxying at half of nginx's capacity, timed from when each request was due",
        Method.PACED,
        20,
        (
            Case("nginx-paced", NGINX, "nginx.conf"),
            Case("haproxy-paced", HAPROXY, "haproxy.cfg", ("nginx-paced",)),
            Case("eddy-paced", EDDY, "eddy.yaml", ("nginx-paced",)),
        ),
    ),
    Suite(
        "idle",
        "Keep-alive connections that have each made one request",
        Method.IDLE,
        1,
        (
            Case("nginx-idle", NGINX, "nginx.conf", (), _CROWD),
            Case("haproxy-idle", HAPROXY, "haproxy.cfg", (), _CROWD),
            Case("eddy-idle", EDDY, "eddy.yaml", (), _CROWD),
            Case("eddy-h2c-idle", EDDY, "eddy.yaml", (), replace(_CROWD, streams=1)),
            # Use Go's default GOGC, because the CPU-saving value would count garbage as idle
            # memory.
            Case("bento-idle", BENTO, "bento.yaml", (), _CROWD, variables={"GOGC": 100}),
        ),
    ),
)
CASES = {case.name: case for suite in SUITES for case in suite.cases}
# What --quick measures, with their baselines.
QUICK_CASES = (
    *("eddy-forward", "eddy-mapping", "eddy-kafka", "eddy-tap", "eddy-browser", "eddy-jwt"),
    *("eddy-drop-1kb", "eddy-drop-32kb", "eddy-drop-1mb", "eddy-gzip", "eddy-logged"),
    *("eddy-redact-32kb", "eddy-sidecar", "eddy-response-32kb", "eddy-kafka-slow"),
    *("eddy-h2c-4x16", "eddy-grpc-4x16"),
)
QUICK_ROUNDS = 5


def choose(suites: Collection[str], cases: Collection[str], with_bento: bool) -> list[Suite]:
    """The named suites and cases, or all if none is named, each with its baselines."""
    chosen = []
    for suite in SUITES:
        whole = suite.name in suites or not (suites or cases)
        own = [case for case in suite.cases if whole or case.name in cases]
        own = [case for case in own if with_bento or case.program is not BENTO]
        names = {name for case in own for name in (case.name, *case.baselines)}
        if suite.method is Method.PACED and names:
            names.add(suite.cases[0].name)
        if not with_bento:
            names = {name for name in names if CASES[name].program is not BENTO}
        if names:
            chosen.append(replace(suite, cases=tuple(c for c in CASES.values() if c.name in names)))
    return chosen
