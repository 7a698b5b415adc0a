"""A node while its database, or its own disk, comes and goes."""

import shutil

from tests.support import chat
from tests.support.cli import Cli
from tests.support.cluster import cli_of, start_nodes
from tests.support.gateway import error_of, wait_until


def test_chat_outlives_the_database_and_all_recovers(own_postgres, new_gateway, upstream):
    (node,) = start_nodes(new_gateway, own_postgres.url, 1)
    entity = node.entity("team")
    entity.set(DB="postgres")
    own_postgres.crash()
    newcomer = new_gateway(env={"DUME_DATABASE_URL": own_postgres.url}).launch()

    upstream.script(chat.says("dume: set MOOD=calm"))
    reply = entity.chat("dume: set DB=sqlite")
    assert (reply.status_code, reply.headers["x-dume-degraded"]) == (200, "database-unreachable")
    assert "DB" in reply.headers["x-dume-rejected"] and "DB=postgres" in upstream.last.prompt
    refused = entity.mutate("DB", "sqlite")
    assert str(own_postgres.port) not in error_of(refused, 503)
    assert refused.headers["retry-after"] == "1"
    assert "x-dume-degraded" in node.http.get("/api/registers/team").headers
    assert cli_of(node).ok("get", "DB", "--entity", "team").strip() == "postgres"
    assert "cannot follow the database" in cli_of(node)("doctor").out

    assert entity.state() == node.restart().entity("team").state() == {"DB": "postgres"}
    wait_until(lambda: "is serving" in newcomer.logs, timeout=60)
    assert newcomer.http.get("/health").status_code == 200
    assert newcomer.http.get("/ready").status_code == 503
    error_of(newcomer.entity("team").chat("Hello"), 503)  # it cannot know yet if keys are needed

    own_postgres.start()
    wait_until(lambda: entity.mutate("DB", "sqlite").status_code == 200)
    assert "x-dume-degraded" not in entity.chat("Hello").headers
    assert newcomer.wait_until_ready().entity("team").state() == {"DB": "sqlite"}


def test_a_home_moves_in_and_an_emptied_node_refills(postgres, new_gateway, tmp_path):
    url = postgres.new_schema()
    node = new_gateway(env={"DUME_DATABASE_URL": url})
    alone, cli = Cli(node.home), cli_of(node)
    (tmp_path / "notes.md").write_text("The heron sleeps at noon.")
    alone.ok("set", "DB", "postgres")
    alone.ok("remember", "We deploy on Fridays")
    alone.ok("ingest", tmp_path / "notes.md")
    alone.ok("set", "DB", "oracle", "--tenant", "other")
    assert "DUME_DATABASE_URL" in alone.error("migrate")["message"]
    assert cli.error("get", "DB")["code"] == "home_not_migrated"
    assert cli.json("migrate")["cells"] > 10
    assert alone.error("get", "DB")["code"] == "home_is_replica"
    assert cli.json("search", "heron")["results"]

    shutil.rmtree(node.home / "store")
    entity = node.start().entity("default")
    assert entity.state() == {"DB": "postgres"}
    for word in ("heron", "Fridays"):
        assert word in entity.post("/api/recall", json={"query": word}).text
    assert cli.ok("get", "DB", "--tenant", "other").strip() == "oracle"
    assert cli.error("migrate")["code"] == "home_in_use"


def test_a_backup_is_restored_under_every_node_and_also_leaves_the_database(
    postgres, new_gateway, tmp_path
):
    (node,) = start_nodes(new_gateway, postgres.new_schema(), 1)
    entity, file = node.entity("default"), tmp_path / "backup"
    other = Cli(tmp_path / "other", DUME_DATABASE_URL=node.env["DUME_DATABASE_URL"])
    entity.set(DB="postgres")
    other.ok("backup", file)
    entity.set(DB="sqlite", LATER=1)
    other.ok("restore", file, "--yes")
    assert entity.state() == {"DB": "postgres"}
    alone = Cli(tmp_path / "alone")
    alone.ok("restore", file)
    assert alone.ok("get", "DB").strip() == "postgres"
