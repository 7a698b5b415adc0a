"""Chat goes on while the home fails, says so, and recovers with it."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from dume.core.errors import DumeError
from dume.core.names import Entity
from dume.runtime import Runtime
from dume.settings import load_settings
from dume.store.contract import Actor, tenant_named
from dume.store.spaces import Space
from dume.surfaces.server.detached import started_server
from tests.support import caps
from tests.support.cli import Cli
from tests.support.gateway import error_of, wait_until

pytestmark = pytest.mark.capped
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's mounts and signals")

STOPS_IN_ITS_COMMIT = """
import signal, sys
from pathlib import Path
from dume.store.contract import Actor, tenant_named
from dume.store.local import LocalStore
home, sys.argv[1] = Path(sys.argv[1]), "import"
stop = lambda draft: signal.raise_signal(signal.SIGSTOP)
LocalStore(home / "store").write(stop, by=Actor(tenant_named("default"), "cli")).result()
"""
STOPS_IN_THE_CACHE = """
import signal, sys
from pathlib import Path
from dume.store.gauges import Gauges
Gauges(Path(sys.argv[1], "pins")).update(b"k", lambda _: signal.raise_signal(signal.SIGSTOP))
"""


@contextmanager
def suspended(script, home):
    with subprocess.Popen([sys.executable, "-c", script, home]) as holder:
        try:
            os.waitid(os.P_PID, holder.pid, os.WSTOPPED)
            yield holder
        finally:
            holder.kill()


def findings(cli):
    return " ".join(cli("doctor").out.split())


def is_well(gateway):
    ready = gateway.http.get("/ready")
    return ready.json() == {"status": "ready"} and "x-dume-degraded" not in ready.headers


@linux
def test_a_suspended_writer_is_named_and_holds_up_only_writes(new_gateway, upstream):
    gateway = new_gateway().start()
    entity, cli = gateway.entity("shop"), Cli(gateway.home)
    entity.set(db="pg")

    with suspended(STOPS_IN_ITS_COMMIT, gateway.home) as holder:
        assert entity.chat("We ship on Fridays.").status_code == 200
        assert cli.ok("get", "db", "--entity", "shop").strip() == "pg"
        gateway.entity("other").get("/api/conversations")
        late = new_gateway(env={"DUME_HOME": str(gateway.home)}).launch()
        wait_until(late.is_up, timeout=60)
        named = f"Process {holder.pid} (dume import)"

        assert named in error_of(entity.mutate("db", "lost"), 503)
        assert named in cli.error("set", "db", "lost", "--entity", "shop")["message"]
        wait_until(lambda: "x-dume-degraded" in gateway.http.get("/health").headers)
        reply = entity.chat("dume: set db=lost")
        assert (reply.status_code, reply.headers["x-dume-degraded"]) == (200, "store-locked")
        assert "x-dume-rejected" in reply.headers
        assert "DB=pg" in upstream.last.prompt
        assert gateway.http.get("/ready").status_code == 503
        assert named in findings(cli)
        assert late.entity("shop").state() == {"DB": "pg"}

        holder.send_signal(signal.SIGCONT)
        assert holder.wait(20) == 0

    wait_until(lambda: is_well(gateway))
    late.entity("shop").set(region="eu")  # though it could only open the store for reading
    assert entity.state() == {"DB": "pg", "REGION": "eu"}
    assert [turn["user"] for turn in wait_until(entity.turns)] == ["We ship on Fridays."]


@linux
def test_a_process_suspended_in_the_cache_costs_only_the_cache(new_gateway, upstream):
    gateway = new_gateway().start()
    entity = gateway.entity("shop")

    with suspended(STOPS_IN_THE_CACHE, gateway.home):
        assert entity.chat("dume: set db=pg").status_code == 200
        assert "DB=pg" in upstream.last.prompt


@linux
def test_chat_outlasts_a_full_disk(small_disk, new_gateway, upstream):
    keeper, folder = small_disk.keeper, small_disk.inside
    inside = ["nsenter", "--target", str(keeper), "--user", "--mount", "--preserve-credentials"]
    dume = [*inside, sys.executable, "-m", "dume"]
    gateway = new_gateway(env={"DUME_HOME": str(folder / "home")})
    entity = gateway.entity("shop")

    def start():
        with (gateway.folder / "gateway.log").open("ab") as log:
            options = {"stdout": log, "stderr": log, "start_new_session": True}
            gateway.process = subprocess.Popen(
                [*dume, *gateway.arguments], env=gateway.env, **options
            )
        wait_until(gateway.is_up, timeout=60)
        caps.hold(gateway.process.pid)

    def chat_while_full():
        for turn in range(8):
            small_disk.fill()  # another writer takes whatever is freed
            reply = entity.chat(f"Which database do we use, part {turn}?")
            assert reply.status_code == 200
            assert "DB=pg" in upstream.last.prompt
        wait_until(lambda: "disk-full" in entity.chat("Hello").headers.get("x-dume-degraded", ""))

    start()
    entity.set(db="pg")
    chat_while_full()
    small_disk.fill()
    assert "free some space" in error_of(entity.mutate("notes", "a" * 60_000), 507)
    ready = gateway.http.get("/ready")
    assert (ready.status_code, ready.json()["degraded"][0]) == (503, "disk-full")
    doctor = subprocess.run(
        [*dume, "doctor"], env=gateway.env | {"HOME": str(folder)}, capture_output=True, check=False
    )
    assert doctor.returncode != 0
    assert b"is full" in b" ".join(doctor.stdout.split())

    gateway.kill()
    small_disk.fill()
    start()
    chat_while_full()

    small_disk.free()
    entity.set(region="eu")
    entity.chat("Hello").raise_for_status()
    wait_until(lambda: is_well(gateway))
    assert entity.state() == {"DB": "pg", "REGION": "eu"}


def test_unusable_derived_files_cost_only_their_own_part(new_gateway, upstream):
    gateway = new_gateway().start()
    entity = gateway.entity("shop")
    entity.chat("dume: set db=pg\ndume: remember The warehouse is in Leeds.").raise_for_status()
    folders = [gateway.home / name for name in ("pins", "index", "telemetry")]
    gateway.stop()
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        folder.write_text("not a folder")
    gateway.start()

    reply = entity.chat("Where is the warehouse?")

    assert reply.status_code == 200
    assert "DB=pg" in upstream.last.prompt
    causes = ["cache-unusable", "index-unusable", "telemetry-unusable"]
    assert reply.headers["x-dume-degraded"].split(", ") == [*causes, "recall-unavailable"]
    assert gateway.http.get("/ready").json() == {"status": "ready", "degraded": causes}
    assert findings(Cli(gateway.home)).count("is not a folder that Dume can write to") == 3

    for folder in folders:
        folder.unlink()
    entity.chat("Where is the warehouse?").raise_for_status()
    wait_until(lambda: is_well(gateway))


def test_a_record_that_cannot_be_read_does_not_fail_the_chat(gateway, entity, upstream):
    entity.set(db="pg")
    key, actor = Entity.named(entity.name).id, Actor(tenant_named("default"), "cli")

    def replace_block(value):
        def decide(draft):
            before = draft.get(Space.BLOCK, key)
            draft.put(Space.BLOCK, key, value)
            return before

        with Runtime(load_settings(home=gateway.home)) as runtime:
            return runtime.store.write(decide, by=actor).result().result

    sound = replace_block(b"\xc1 damaged")
    reply = entity.chat("Hello")
    replace_block(sound)

    assert (reply.status_code, reply.headers["x-dume-degraded"]) == (200, "memory-unavailable")
    assert upstream.last.prompt == "Hello"


def test_the_index_stays_in_proportion_to_the_store(new_gateway):
    gateway = new_gateway().start()

    def add(entity, texts):
        memories = [{"content": text} for text in texts]
        entity.post("/api/memories", json={"memories": memories}).raise_for_status()

    def recalled(entity, query):
        return entity.post("/api/recall", json={"query": query}).raise_for_status().text

    for number in range(40):
        entity = gateway.entity(f"user-{number}")
        add(entity, [f"The warehouse of user {number} is in Leeds."])
        assert "Leeds" in recalled(entity, "warehouse")
    files = list((gateway.home / "index").rglob("*.sqlite3*"))
    assert sum(file.stat().st_size for file in files) < 40 * 25_000

    add(entity, [f"Shelf {number} holds part {number * 7}. " * 8 for number in range(400)])
    assert "Leeds" in recalled(entity, "warehouse")
    assert "Shelf 399 " in recalled(entity, "shelf 399")


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_a_home_that_others_can_enter_shows_them_nothing(tmp_path):
    dume = Cli(tmp_path / "home", DUME_PORT="none")
    dume.home.mkdir(mode=0o755)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(DumeError, match="did not start"):
        for name, value in dume.env.items():
            patch.setenv(name, value)
        started_server(dume.home, None)
    for command in ("rules add Tone Briefly", "remember Walrus", "search walrus"):
        Cli(dume.home).ok(*command.split())
    filled = [each for each in dume.home.iterdir() if each.stat().st_size]
    assert {"server.log", "assets", "index"} <= {each.name for each in filled}
    assert [each.name for each in filled if each.stat().st_mode & 0o077] == []
