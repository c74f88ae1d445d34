"""Values in the scripts and URLs of an HTML template."""

import pytest

from responding import lint_error, responding
from test_http_response import templated


def page(template):
    return responding(**templated("text", template, content_type="text/html"))


@pytest.mark.parametrize(
    "template",
    [
        "<script>let a = '${! content() }'</script>",
        "<STYLE>p { color: ${! content() } }</STYLE>",
        "<p onClick = \"show('${! content() }')\">",
        "<a href='javascript:show(${! content() })'>",
        "<script src='${! content() }'></script>",
    ],
)
def test_a_value_in_code_is_a_config_error(eddy, template):
    assert "data- attribute" in lint_error(eddy, page(template))


def test_a_value_is_one_part_of_a_url(eddy):
    proxy = eddy(
        page("<script>go()</script><a href='/?q=${! content() }' data-q='${! content() }'>")
    )
    assert (
        proxy.post("a&b c").text
        == "<script>go()</script><a href='/?q=a%26b%20c' data-q='a&amp;b c'>"
    )


def test_a_whole_url_cannot_be_a_script(eddy):
    proxy = eddy(page('<a href="${! content() }">'))
    for link in ("https://example.com/a?b=c", "/a:b"):
        assert proxy.post(link).text == f'<a href="{link}">'
    for link in ("javascript:go()", " Java\tScript:go()", "data:text/html,x"):
        assert proxy.post(link).status == 400
