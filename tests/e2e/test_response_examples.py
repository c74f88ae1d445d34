"""The examples of docs/responses.md."""

from xml.etree import ElementTree

from harness import ROOT, assert_problem

CONFIGS = ROOT / "configs"
ROWS = "who,cents\nada,250\nbob,75\nada,100\n"


def test_receipt(eddy):
    response = eddy(CONFIGS / "receipt.yaml").post(
        '{"order": "A\\"17", "items": [1, 2]}', "/orders"
    )
    assert (response.status, response.json()) == (202, {"note": 'Thanks for A"17', "items": 2})


def test_sql_totals(eddy):
    response = eddy(CONFIGS / "sql_totals.yaml").post(ROWS, "/totals")
    assert response.json() == [{"who": "ada", "total": 350}, {"who": "bob", "total": 75}]


def test_upload(eddy):
    response = eddy(CONFIGS / "upload.yaml").request("PUT", "/files/notes.txt", "hello")
    assert (response.status, response.json()["pipeline_id"]) == (201, "upload")
    assert response.headers["X-Stored-As"] == "notes.txt"
    assert eddy.lines("uploads/notes.txt") == ["hello"]


def test_sql_lookup(eddy):
    proxy = eddy(CONFIGS / "sql_lookup.yaml")
    rows = ElementTree.fromstring(proxy.get("/rates?grams=600").body)
    assert [row.findtext("service") for row in rows] == ["parcel", "freight"]
    assert "grams must be a number" in assert_problem(proxy.get("/rates?grams=x"), 400)["detail"]


def test_sql_report(eddy):
    response = eddy(CONFIGS / "sql_report.yaml").post(ROWS, "/report")
    assert response.text == "who,total\r\nada,350\r\nbob,75\r\n"
    assert response.headers["Content-Type"] == "text/csv"
    assert response.headers["Content-Disposition"] == 'attachment; filename="report.csv"'
    assert list((eddy.folder / "out").iterdir()) == []
