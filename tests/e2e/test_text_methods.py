"""Bloblang's encodings and case changes agree with Python's, on seeded random input."""

import base64
import html
import json
import random
import zlib

from pipelines import mapped

ENCODED = """
    let data = content()
    root.ascii85 = $data.encode("ascii85")
    root.hex = $data.encode("hex")
    root.crc32 = $data.hash("crc32").encode("hex")
    root.zlib = $data.compress("zlib").encode("base64")
    root.same = ["ascii85", "hex"].all(name -> $data.encode(name).decode(name) == $data)
"""
CHANGED = "root = [this.s.uppercase(), this.s.lowercase(), this.s.escape_html(), this.s.quote()]"


def test_encodings(eddy):
    proxy, chance = eddy(mapped(ENCODED)), random.Random(1)
    for size in (*range(1, 12), 256, 257, 9001):
        data = bytes(chance.choice([0, 0, 0, 255, chance.randrange(256)]) for _ in range(size))
        found = proxy.post(data, headers={"Content-Type": "application/octet-stream"}).json()
        assert zlib.decompress(base64.b64decode(found.pop("zlib"))) == data
        assert found == {
            "ascii85": base64.a85encode(data).decode(),
            "hex": data.hex(),
            "crc32": f"{zlib.crc32(data):08x}",
            "same": True,
        }


def test_text(eddy):
    proxy, chance = eddy(mapped(CHANGED)), random.Random(1)
    for size in range(30):
        text = "".join(chance.choices("aZ é<Ж&\n\\😀>", k=size))
        quoted = json.dumps(text, ensure_ascii=False)
        expected = [text.upper(), text.lower(), html.escape(text), quoted]
        assert proxy.post(json.dumps({"s": text})).json() == expected


def test_random_ids_never_repeat(eddy):
    ids = "root = range(0, 500).map_each(_ -> [uuid_v4(), ksuid(), ulid(), nanoid()]).flatten()"
    assert len(set(eddy(mapped(ids)).post("").json())) == 2000
