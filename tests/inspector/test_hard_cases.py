"""The code map, ingest, registers, requests and the connection, where things go wrong."""

import json
import re
import threading
import uuid
from contextlib import closing, contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from dume.access.grant import OPEN_GRANT
from dume.store.local import LocalStore
from tests.inspector.test_page import PROBE, enter, press, refused
from tests.support import chat, replies
from tests.support.cli import Cli
from tests.support.gateway import wait_until

FIND = "Find a symbol or file"


@pytest.fixture
def entity(gateway):
    return gateway.entity(f"{PROBE} {uuid.uuid4().hex[:8]}")


@pytest.fixture(scope="module")
def shop(shared_gateway, tmp_path_factory):
    """A class that is only inherited from, a file that is only imported, and 40 callers."""
    folder = tmp_path_factory.mktemp("shop")
    users = "".join(f"def view{n}():\n    Reply().set_cookie()\n" for n in range(40))
    files = {
        "web/base.py": "class Base:\n    pass\n",
        "web/reply.py": "from web.base import Base\nclass Reply(Base):\n  def set_cookie(self): 0",
        "web/views.py": f"from web.reply import Reply\n{users}",
        "other/base.py": "class Base:\n    def set_cookie(self): 0\n",
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    entity = shared_gateway.entity(uuid.uuid4().hex)
    Cli(shared_gateway.home).ok("ingest", folder, "--entity", entity.name)
    return entity


@pytest.fixture
def phone(tab):
    size = {"width": 360, "height": 700}
    with tab.context.browser.new_context(viewport=size, has_touch=True) as context:
        yield context.new_page()


def address(entity, view):
    return f"{entity.gateway.url}/inspector/index.html#{view}/{quote(entity.name, safe='')}"


def test_find_takes_any_spelling_and_the_blast_radius_is_the_commands(page, show, shop):
    show(shop, "code")
    places = page.locator("aside .place:visible")
    spellings = {
        "Reply.set_cookie": ["Reply.set_cookie"],
        "reply.set_c": ["Reply.set_cookie"],
        "web/reply.py:Reply": ["Reply web/reply.py"],
        "base.py": ["other/base.py", "web/base.py"],
        "web.reply.Reply.set_cookie()": ["Reply.set_cookie"],
        "./web/views.py:3": ["web/views.py"],
    }
    for typed, found in spellings.items():
        enter(page, FIND, typed)
        expect(places).to_contain_text(found)
        expect(places).to_have_count(len(found))
    for name in ("web.base.Base", "web/base.py", "other/base.py", "Reply.set_cookie"):
        enter(page, FIND, name)
        expect(page.locator("aside")).to_contain_text("Matches (1)")
        places.click()
        listed = shop.get("/api/code/impact", name=name)["dependents"]
        assert bool(listed) == (name != "other/base.py")
        expect(page.locator("aside")).to_contain_text(f"Blast radius: {len(listed)} symbols")
        expect(places).to_contain_text([each["qualified_name"] for each in listed[:30]])
    callers = page.get_by_label("Called by")
    callers.locator("summary").click()
    expect(callers.locator(".place")).to_have_count(30)
    press(callers, "Next")
    expect(callers.locator(".place")).to_contain_text([f"view{n}" for n in range(30, 40)])


def test_a_phone_can_find_zoom_and_undo(phone, shop):
    for value in ("a" * 200, "b" * 200):
        shop.set(**{"LONG_" * 11 + "KEY": value})
    phone.goto(address(shop, "code"))
    enter(phone, FIND, "view39")
    expect(phone.locator("aside .place")).to_be_in_viewport(ratio=1)
    phone.locator("aside .place").tap()
    expect(phone.locator("aside")).to_contain_text("Blast radius")
    canvas = phone.locator("canvas")
    phone.get_by_role("button", name="Show all").tap()
    phone.evaluate("() => new Promise(requestAnimationFrame)")
    whole = canvas.get_attribute("data-drawn")
    for _ in range(3):
        phone.get_by_role("button", name="Zoom in").tap()
    expect(canvas).not_to_have_attribute("data-drawn", whole)
    phone.get_by_role("button", name="Show all").tap()
    expect(canvas).to_have_attribute("data-drawn", whole)
    box, browser = canvas.bounding_box(), phone.context.new_cdp_session(phone)
    for step, spread in (("touchStart", 15), ("touchMove", 60), ("touchMove", 150)):
        fingers = [{"x": 180 + side * spread, "y": box["y"] + 100} for side in (-1, 1)]
        browser.send("Input.dispatchTouchEvent", {"type": step, "touchPoints": fingers})
    phone.wait_for_timeout(200)  # or it is a flick, and the next tap would only stop it
    browser.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(canvas).not_to_have_attribute("data-drawn", whole)

    phone.goto(address(shop, "registers"))
    phone.get_by_role("button", name="History").tap()
    undo = phone.locator("dialog").get_by_role("button", name="Undo").first
    for part in (undo, phone.locator("dialog h2"), phone.get_by_role("button", name="Close")):
        expect(part).to_be_in_viewport(ratio=1)
    undo.tap()
    phone.get_by_label("Undo this write?").get_by_role("button", name="Undo").press("Enter")
    expect(phone.locator(".register .value")).to_have_text("a" * 200)
    assert phone.locator("html").evaluate("top => top.scrollWidth") == 360


@contextmanager
def writes_held_up(gateway):
    has_lock, may_end = threading.Event(), threading.Event()

    def decide(_):
        has_lock.set()
        may_end.wait()

    with closing(LocalStore(gateway.home / "store")) as store:
        writing = store.write(decide, by=OPEN_GRANT.actor("cli"))
        has_lock.wait()
        try:
            yield
        finally:
            may_end.set()
            writing.result()


def test_an_ingest_outlasts_its_dialog_and_an_upload_says_what_it_replaces(
    page, show, gateway, entity, tmp_path
):
    for n in range(70):
        (tmp_path / f"m{n}.py").write_text(f"def f{n}(): 0\n")
    Cli(gateway.home).ok("allow", tmp_path)
    show(entity, "code")
    expect(page.locator("main")).to_contain_text("no code to draw")
    press(page, "Ingest")
    press(page, f"{tmp_path}/")
    box = page.locator("dialog")
    with writes_held_up(gateway):
        press(page, "Ingest this folder")
        press(box, "Close")
        press(page, "Ingest")
        expect(box.locator("[aria-current]")).to_have_text("Saving")
        expect(box).to_contain_text("70 files read")
        press(box, "Close")
    expect(page.get_by_role("alert")).to_contain_text("Ingested 70 files")
    assert entity.get("/api/ingest/progress")["phase"] is None
    press(page, "Ingest")
    expect(box).to_contain_text("Ingested 70 files")

    def upload(text):
        file = {"name": "README.md", "mimeType": "text/markdown", "buffer": text}
        page.get_by_label("Files").set_input_files(file)

    def size():
        files = entity.get("/api/documents")["documents"]
        return next(each["size"] for each in files if each["path"] == "README.md")

    upload(b"First")
    expect(box).to_contain_text("Ingested 1 file")
    expect(box).not_to_contain_text("replace")
    upload(b"The second")
    expect(box).to_contain_text("Already uploaded: README.md")
    press(box, "Keep the earlier")
    assert size() == len("First")
    upload(b"The second")
    press(box, "Replace")
    expect(box).to_contain_text("README.md: this replaced an earlier upload")
    assert size() == len("The second")


def test_an_edit_keeps_its_type_and_gives_a_choice_after_another_writer(page, show, entity):
    entity.set(PORT="5432", LINES="a\r\nb")
    before = entity.registers()
    show(entity, "registers")
    for key in before:
        press(page.get_by_role("article", name=key), "Edit")
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text(f"no change to {key}")
    assert entity.registers() == before

    def edit(text, path, **meanwhile):
        expect(page.locator("dialog")).to_have_count(0)
        card = page.get_by_role("article", name="PORT")
        expect(card.locator(".value")).to_have_text(entity.state()["PORT"])
        press(card, "Edit")
        page.get_by_label("New value").fill(text)
        entity.post(path, json=meanwhile).raise_for_status()
        press(page, "Save")

    edit("5433", "/api/pin", key="PORT")
    expect(page.get_by_role("alert")).to_contain_text("Saved PORT")
    assert entity.state()["PORT"] == "5433"
    edit("mine", "/api/mutate", opcode="PORT", value=PROBE)
    expect(page.locator("dialog pre")).to_have_text(PROBE)
    press(page, "Keep theirs")
    assert entity.state()["PORT"] == PROBE
    edit("mine", "/api/mutate", opcode="PORT", value="theirs")
    press(page, "Save mine")
    edit("back", "/api/unset", key="PORT")
    expect(page.locator("dialog")).to_contain_text("it was removed")
    press(page, "Save mine")
    expect(page.locator("dialog")).to_have_count(0)
    assert entity.state()["PORT"] == "back"
    for status in ("412", "404"):
        refused(page, status)


def test_a_turn_shows_its_real_fate(page, show, entity, upstream):
    error = replies.event({"error": {"message": "Overloaded"}})
    scripted = {
        "cut": (replies.stream(chat.delta("Hi"), replies.CUT), "broke off.*before its reply ended"),
        "erring": (replies.stream(chat.delta("Hi"), error, chat.DONE), "broke off.*sent an error"),
        "long": (chat.says("Hi", streamed=True, finish_reason="length"), "cut short.*token limit"),
        "busy": (replies.json_reply({}, 429), "429.*The upstream answered 429"),
    }
    for model, (reply, _) in scripted.items():
        upstream.script(reply)
        entity.chat("Hello", model=model, stream=True)
    entity.chat("Some pasted page. " * 40 + "\ndume: set db=mongo", model="pasted")
    show(entity, "requests")
    for model, (_, words) in scripted.items():
        turn = page.locator(".turn summary").filter(has=page.get_by_text(model, exact=True))
        expect(turn).to_contain_text(re.compile(words))
        expect(turn.locator(".green")).to_have_count(0)
    held = page.locator(".turn", has_text="pasted")
    expect(held).to_contain_text(re.compile("1 held.*Why it was held: ."))
    expect(held).not_to_contain_text("committed")
    [proposal] = entity.get("/api/proposals")["proposals"]
    entity.post("/api/proposals/reject", json={"id": proposal["id"]}).raise_for_status()
    expect(held.locator("summary")).to_contain_text("1 rejected")


def test_the_playground_loses_no_message(page, show, entity, upstream):
    show(entity, "requests")
    expect(page.locator("main")).to_contain_text("No recent requests")
    with page.expect_response(re.compile("/v1/models")):
        page.get_by_label("Model").fill("real")
    html = replies.Reply((b"<html>Welcome</html>",), headers={"content-type": "text/html"})
    for turns, reply in enumerate((replies.json_reply({"data": []}), html), 1):
        upstream.script(reply)
        enter(page, "Message", "Hello")
        expect(page.locator(".turn")).to_have_count(turns)
        expect(page.locator("main")).to_contain_text("not with a chat reply")
        expect(page.get_by_label("Message")).to_have_value("Hello")
    calls = len(upstream.calls)
    upstream.script(chat.says("Late").after(replies.Gate()), chat.says("Fresh"))
    enter(page, "Message", "Old")
    wait_until(lambda: len(upstream.calls) > calls)
    press(page, "New conversation")
    expect(page.get_by_label("Message")).to_have_value("Old")
    enter(page, "Message", "New")
    expect(page.get_by_label("Reply")).to_have_text("Fresh")
    assert "Old" not in json.dumps(upstream.last.messages)
    expect(page.locator(".turn", has_text="abandoned")).to_contain_text("client left")
    entity.post("/api/forget/entity", json={"confirm": entity.name}).raise_for_status()
    expect(page.get_by_label("Reply")).to_have_count(0)


def test_a_blocked_socket_gives_way_to_events_and_then_to_polling(phone, entity):
    phone.add_init_script(
        "WebSocket = class extends WebSocket { constructor(url) { super(url + '/blocked'); } };"
    )
    for value, state in enumerate(("live", "polling")):
        phone.goto(address(entity, "registers"))
        expect(phone.locator("#live")).to_have_text(state)
        entity.set(N=value)
        expect(phone.locator(".register .value")).to_have_text(str(value))
        phone.goto("about:blank")
        phone.route("**/api/events*", lambda route: route.abort())


def test_nothing_moves_under_a_finger_when_the_connection_changes(phone, new_gateway):
    def places():
        return [phone.locator(each).bounding_box() for each in ("#entity", "#ingest", "nav")]

    gateway = new_gateway().start()
    phone.goto(address(gateway.entity("shop"), "memory"))
    expect(phone.locator("#live")).to_have_text("live")
    when_live = places()
    gateway.stop()
    expect(phone.locator("#live")).to_have_text("reconnecting")
    assert places() == when_live


def test_limits_keys_and_personal_registers(page, new_gateway, tmp_path):
    gateway = new_gateway()
    dume = Cli(gateway.home)
    slow = dume.ok("keys", "create", "--personal", "ana", "--requests-per-minute", "60").strip()
    second = dume.ok("keys", "create", "--personal", "ana").strip()
    foreign = dume.ok("keys", "create", "--tenant", "other").strip()
    dume.ok("projects", "add", tmp_path, "--entity", "shop")
    gateway.http.headers["authorization"] = f"Bearer {second}"
    shop, ana = gateway.start().entity("shop"), gateway.entity("ana")
    ana.set(DB="sqlite", EDITOR=PROBE)
    shop.set(DB="postgres")
    page.goto(address(shop, "registers"))
    enter(page, "API key", slow)
    expect(page.locator("#live")).to_have_text("live")
    while gateway.http.get("/api/caller", headers={"authorization": f"Bearer {slow}"}).is_success:
        pass
    page.reload()
    expect(page.locator(".waiting")).to_contain_text("over its limit")
    dume.ok("keys", "limit", slow, "--requests-per-minute", "none")
    expect(page.locator(".register .value")).to_have_text(["postgres", PROBE])
    expect(page.locator("#live")).to_have_text("live")

    personal = page.locator(".register", has_text="personal")
    ana.set(EDITOR="emacs")
    expect(personal.locator(".value")).to_have_text("emacs")
    press(personal, "Edit")
    page.get_by_label("New value").fill("vim")
    dume.ok("keys", "revoke", slow)
    press(page, "Save")
    expect(page.get_by_label("Sign in")).to_contain_text("no longer accepted")
    page.keyboard.press("Escape")
    expect(personal).to_be_hidden()
    enter(page, "API key", second)
    expect(personal.locator(".value")).to_have_text("vim")
    assert (shop.state(), ana.state()["EDITOR"]) == ({"DB": "postgres"}, "vim")

    dume.ok("keys", "revoke", second)
    page.get_by_label("Key", exact=True).fill("ours")
    page.keyboard.press("Enter")
    enter(page, "API key", foreign)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    expect(page.locator("body")).not_to_contain_text("postgres")
    gateway.http.headers["authorization"] = f"Bearer {foreign}"
    assert shop.state() == {}
    press(page, "Sign out")
    expect(page.get_by_label("Sign in")).to_contain_text("You have signed out")
    for cause in ("401", "429", "WebSocket connection"):
        refused(page, cause)


def test_the_header_takes_no_tap_until_the_entity_is_open(phone, gateway):
    """A dialog that opened before then would be closed at once."""
    waiting = []
    phone.route("**/api/layers*", lambda route: waiting.append(route), times=1)
    with phone.expect_request("**/api/layers*"):
        phone.goto(f"{gateway.url}/inspector/index.html")
    for button in ("#entity", "#ingest"):
        expect(phone.locator(button)).to_be_disabled()
    waiting[0].continue_()
    expect(phone.locator("#ingest")).to_be_enabled()
    phone.locator("#entity").tap()
    expect(phone.get_by_label("Entity", exact=True)).to_be_visible()
