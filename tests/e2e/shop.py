"""A small web service whose answers have UUIDs, timestamps and lists in no order."""

import json
import random
import uuid
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from harness import Reply

# Each regression, and the endpoint, field and change under which it must be reported.
REGRESSIONS = {
    "rounding": ("GET /orders/{id}", "body.total", "value"),
    "wrong price in a list": ("GET /orders/{id}", "body.items[].price", "value"),
    "dropped item": ("GET /orders/{id}", "body.items", "length"),
    "crash": ("GET /orders/{id}", "status", "200 to 500"),
    "noisy field gone": ("GET /orders/{id}", "body.trace", "missing"),
    "noisy field retyped": ("GET /users/{id}", "body.seen", "type string to number"),
    "leak": ("GET /users/{id}", "body.salary", "extra"),
    "null": ("GET /users/{id}", "body.address.city", "type string to null"),
    "media type": ("GET /search", "headers.Content-Type", "value"),
    "ranking": ("GET /search", "body.hits", "order"),
}


def traffic(each):
    """Requests to every endpoint. Seven of the regressions show in 1% of their endpoint's."""
    for number in range(each):
        yield from (f"/orders/{number}", f"/users/{number}", f"/search?q=word{number}")


class Shop:
    """A handler for an `Upstream`. The `seed` decides only what is noise."""

    def __init__(self, seed, bugs=()):
        self.random = random.Random(seed)
        self.bugs = set(bugs)

    def __call__(self, request):
        url = urlsplit(request.target)
        if url.path == "/search":
            return self.search(int(parse_qs(url.query)["q"][0].removeprefix("word")))
        kind, number = url.path.strip("/").split("/")
        link = f"http://{request.headers['Host']}{url.path}"
        return (self.order if kind == "orders" else self.user)(int(number), link)

    def has(self, bug, number, percent=None):
        return bug in self.bugs and percent in (None, number % 100)

    def uuid(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def shuffled(self, items):
        return self.random.sample(items, len(items))

    def order(self, number, link):
        if self.has("crash", number, 3):
            return Reply(500, "oops")
        items = [
            {"sku": f"sku-{number % 7}-{n}", "price": 5 + n, "count": 1, "reservation": self.uuid()}
            for n in range(2 + number % 4)
        ]
        total = sum(item["price"] for item in items) + (
            0.01 if self.has("rounding", number, 11) else 0
        )
        items[-1]["price"] += self.has("wrong price in a list", number, 22)
        if self.has("dropped item", number, 33):
            items.pop(0)
        order = {"id": number, "self": link, "total": total, "items": self.shuffled(items)}
        order |= {
            "tags": self.shuffled(["gift", "eu", "paid"]),
            "cached": self.random.random() < 0.2,
        }
        if not self.has("noisy field gone", number, 44):
            order["trace"] = self.uuid()
        return as_json(order)

    def user(self, number, link):
        now = datetime.now(UTC)
        seen = now.timestamp() if self.has("noisy field retyped", number) else now.isoformat()
        city = None if self.has("null", number, 55) else f"Town {number % 9}"
        user = {"self": link, "seen": seen, "address": {"city": city}, "token": self.uuid()}
        user["sessions"] = {self.uuid(): {"active": True}}
        if self.random.random() < 0.3:
            user["advert"] = "Buy more"
        if self.has("leak", number, 66):
            user["salary"] = 1000
        return as_json(user)

    def search(self, number):
        hits = [{"name": f"hit {number} {rank}", "click": self.uuid()} for rank in range(4)]
        found = {"hits": hits[::-1] if self.has("ranking", number) else hits}
        found |= {"took": self.random.randrange(4)}
        return as_json(found, "text/json" if self.has("media type", number) else "application/json")


def as_json(document, media_type="application/json"):
    return Reply(body=json.dumps(document), headers={"Content-Type": media_type})
