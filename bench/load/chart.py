"""Draws the CPU time a request of the main cases as SVG bars."""

from html import escape

from errors import BenchmarkError
from results import Results

# Each group is a heading, a suite, and labels for its cases.
GROUPS = (
    (
        "Proxy",
        "base",
        {
            "relay": "byte relay (floor)",
            "eddy": "eddy",
            "nginx": "nginx",
            "haproxy": "HAProxy",
            "bento": "Bento",
        },
    ),
    ("Parse, map and answer", "base", {"eddy-mapping": "eddy", "bento-mapping": "Bento"}),
    ("Proxy and copy to Kafka", "kafka", {"eddy-kafka-real": "eddy", "bento-kafka": "Bento"}),
)
WIDTH, LEFT, LONGEST_BAR, ROW = 640, 140, 440, 20
# A background of its own keeps it readable on a page whose theme is not the system's.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.heading { font-weight: 600 } .note { font-size: 11px; fill: #59636e }
.page { fill: #fff } .peer { fill: #9aa4af } .own { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .note { fill: #9198a1 }
  .page { fill: #0d1117 } .peer { fill: #656c76 } .own { fill: #4493f8 }
}
"""
TITLE = "CPU time for a 1 KB request, with nginx's plain proxying as 1 (less is better)"


def draw(results: Results) -> str:
    groups = _bars(results)
    if not groups:
        raise BenchmarkError("the chart needs nginx and other cases of the base or kafka suite")
    scale = LONGEST_BAR / max(cost for bars in groups.values() for cost in bars.values())
    y = 24
    parts = [_text(12, y, TITLE, 'class="heading"')]
    for heading, bars in groups.items():
        y += ROW + 8
        parts.append(_text(12, y, heading, 'class="heading"'))
        for label, cost in bars.items():
            y += ROW
            kind, length = "own" if label == "eddy" else "peer", round(cost * scale)
            parts += [
                _text(LEFT - 8, y, label, 'text-anchor="end"'),
                f'<rect class="{kind}" x="{LEFT}" y="{y - 12}" width="{length}" height="14"/>',
                _text(LEFT + length + 6, y, f"{cost:.2f}"),
            ]
    y += ROW + 8
    parts.append(_text(12, y, results.hardware, 'class="note"'))
    size = f'width="{WIDTH}" height="{y + 12}"'
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {y + 12}">',
        f"<title>{TITLE}</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="page" {size} rx="6"/>',
    ]
    return "\n".join([*head, *parts, "</svg>\n"])


def _bars(results: Results) -> dict[str, dict[str, float]]:
    costs = {
        (suite.name, case.name): case.ratio(nginx, lambda sample: sample.cpu_us_a_request)
        for suite in results.suites
        for nginx in suite.loads
        if nginx.name == "nginx"
        for case in suite.loads
    }
    groups = {
        heading: {label: costs[suite, n] for n, label in labels.items() if (suite, n) in costs}
        for heading, suite, labels in GROUPS
    }
    return {heading: bars for heading, bars in groups.items() if bars}


def _text(x: int, y: int, text: str, attribute: str = "") -> str:
    attributes = f'x="{x}" y="{y}" {attribute}'.strip()
    return f"<text {attributes}>{escape(text)}</text>"
