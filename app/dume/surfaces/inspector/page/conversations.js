// Stored conversations, and what the next one would be told of them.

import { get, session } from "./api.js";
import { badge, button, count, empty, fill, h, moment } from "./dom.js";
import { forget } from "./forgetting.js";
import { action, addressedPager, facts, labelled, paged, rows, select, tabbed, write } from "./parts.js";
import { link, param } from "./route.js";

const PAGE = 25;
const POLL_MS = 3000; // a stored turn makes no event

export function conversations() {
  const id = param("id");
  const listed = id ? { Turns: () => turns(id) } : { Stored: stored };
  const tabs = { ...listed, "Profile and handoff": () => opening(id) };
  const back = id && h("a", { href: link("conversations", session.entity) }, "All conversations");
  const view = tabbed(id ? "Conversation" : "Conversations", tabs, back);
  const timer = setInterval(() => document.hidden || view.refresh().catch(() => {}), POLL_MS);
  return { ...view, follows: /^(FORGET|MEMORY|CABINET)/, close: () => clearInterval(timer) };
}

// What has not changed is not drawn again, so that selected text stays selected.
function steady(draw) {
  let last, drawn;
  return (data) => {
    const now = JSON.stringify(data);
    if (now !== last) drawn = draw(data);
    last = now;
    return drawn;
  };
}

function none() {
  if (!session.key) return empty("No conversations are stored", "While capture is on, each chat through Dume appears here.");
  const others = "The command dume conversations also lists the others, such as those of dume run.";
  return empty("No conversations were had with this key", others);
}

function stored() {
  const capture = h(".row");
  const drawSwitch = steady(captureSwitch);
  async function load(cursor) {
    const page = await get("/api/conversations", { limit: PAGE, cursor });
    fill(capture, drawSwitch(page.capture));
    return { items: page.conversations, next: page.next_cursor };
  }
  const list = addressedPager(
    load,
    steady((items) => (items.length ? rows(items.map(conversation)) : none())),
  );
  return { element: h(".stack", {}, capture, list.element), refresh: list.refresh };
}

function captureSwitch(isOn) {
  const state = isOn ? "off" : "on";
  async function turn() {
    await write("/api/capture", { state });
    return isOn ? "Capture is off. The conversations that are stored stay." : "Capture is on.";
  }
  return [
    badge(isOn ? "capture is on" : "capture is off", isOn ? "green" : "amber"),
    h("p.soft.grow", {}, isOn ? "New chats are stored." : "New chats are not stored."),
    button(`Turn capture ${state}`, turn, "", { "data-name": "capture" }),
  ];
}

function conversation({ id, opening: words, client, person, turns: length, updated }) {
  const entity = session.entity;
  return h(
    "article.record",
    {},
    h("a.opening", { href: link("conversations", entity, { id }), "data-name": id }, words || "(no words)"),
    h(
      ".row",
      {},
      facts(count(length, "turn"), client, person, moment(updated)),
      action("Forget", id, () => forget(id, entity)),
    ),
  );
}

const gone = () => empty("This conversation is not stored", "It may have been forgotten, or have expired.");

function unlessGone(error) {
  if (error.status !== 404) throw error;
}

function turns(id) {
  const entity = session.entity;
  const read = paged("/api/conversations/turns", "turns", PAGE, { id });
  let isGone = false;
  async function load(cursor) {
    const page = isGone ? null : await read(cursor).catch(unlessGone);
    isGone = !page;
    return page ?? { items: [] };
  }
  const all = button("Forget this conversation", () => forget(id, entity));
  const draw = (items) => (items.length ? h(".stack", {}, h(".row", {}, all), rows(items.map(turn))) : gone());
  return addressedPager(load, steady(draw));
}

function turn(each) {
  const entity = session.entity;
  return h(
    "article.record",
    {},
    each.user && h("p.text.said", {}, each.user),
    each.assistant && h("p.text.answered", {}, each.assistant),
    labelled("No whole reply:", each.failure),
    labelled("Open to-dos:", each.todos.join("; ")),
    labelled("Files edited:", each.files.join(", ")),
    h(
      ".row",
      {},
      facts(moment(each.timestamp), each.private && "recalled only to private upstreams"),
      action("Forget", each.id, () => forget(each.id, entity)),
    ),
  );
}

function opening(id) {
  const body = h(".stack");
  const upstream = select("Upstream", { true: "To a private upstream", false: "To a hosted upstream" }, "true", refresh);
  const part = (title, when, text, none) =>
    h("section.panel.stack", {}, h("h3", {}, title), h("p.soft", {}, when), text ? h("pre", {}, text) : h("p", {}, none));
  const draw = steady(({ person, profile, handoff, notes }) => [
    person && h("p", {}, `For ${person}.`),
    part("Profile", ["It opens the next conversation.", ...notes].join(" "), profile, "There is none."),
    part("Handoff", "It is added after “where were we?” or dume: continue.", handoff, "There is none."),
  ]);
  async function refresh() {
    const asked = upstream.value;
    const told = await get("/api/conversations/opening", { id, private: asked }).catch(unlessGone);
    if (asked === upstream.value) fill(body, told ? draw(told) : gone());
  }
  const heading = h(".row", {}, h("p.grow", {}, "What the next conversation would be told."), upstream);
  return { element: h(".stack", {}, heading, body), refresh };
}
