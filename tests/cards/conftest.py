import pytest


class Desk:
    """One entity's cards, over REST."""

    def __init__(self, entity):
        self.entity = entity

    def send(self, intake_type, payload):
        body = {"intake_type": intake_type, "payload": payload}
        return self.entity.post("/api/intake/enterprise", json=body)

    def ingest(self, intake_type, payload):
        response = self.send(intake_type, payload)
        assert response.status_code == 200, response.text
        return response.json()

    def resolve(self, id, **fields):
        return self.entity.post("/api/cards/resolve", json={"id": id, **fields})

    def get(self, path="", **params):
        return self.entity.http.get(f"/api/cards{path}", params=params, headers=self.entity.headers)

    def context(self, module=""):
        reply = self.get("/context", module=module).json()
        return {card["id"] for kind in ("adrs", "errors", "incidents") for card in reply[kind]}


@pytest.fixture
def desk(entity):
    return Desk(entity)


@pytest.fixture
def other_desk(new_entity):
    return Desk(new_entity())
