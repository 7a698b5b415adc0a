// Opens the entity and the view that the address names, and keeps the view current.

import { activity } from "./activity.js";
import { get, session } from "./api.js";
import { cabinet } from "./cabinet.js";
import { codeMap } from "./codemap.js";
import { identify, listen } from "./connection.js";
import { conversations } from "./conversations.js";
import { empty, fill, guarded, h } from "./dom.js";
import { openIngest } from "./ingest.js";
import { memory } from "./memory.js";
import { listEntities, openPicker, readable } from "./picker.js";
import { registers } from "./registers.js";
import { requests } from "./requests.js";
import { here, link } from "./route.js";

// Each gives `{element, refresh}`, with the event types that it `follows` and perhaps a `close`.
const VIEWS = {
  memory: ["Memory", memory],
  conversations: ["Conversations", conversations],
  activity: ["Activity", activity],
  cabinet: ["Cabinet", cabinet],
  registers: ["Registers", registers],
  requests: ["Requests", requests],
  code: ["Code map", codeMap],
};

const [main, nav] = ["main", "nav"].map((tag) => document.querySelector(tag));
const byId = (id) => document.getElementById(id);
let view = null;
let openings = 0;
let usual = null;
let forgotAt = null;
let stale = false;
let refreshing = false;

async function open() {
  const mine = ++openings;
  const asked = here();
  const name = Object.hasOwn(VIEWS, asked.view) ? asked.view : "memory";
  const chosen = asked.entity || usual;
  history.replaceState(null, "", link(name, chosen, Object.fromEntries(asked.params)));
  view?.close?.();
  view = null;
  fill(main);
  if (chosen !== session.entity) changeEntity(chosen);
  const tab = ([each, [label]]) =>
    h("a", { href: link(each, chosen), "aria-current": each === name ? "page" : null, "data-name": each }, label);
  fill(nav, Object.entries(VIEWS).map(tab));
  try {
    if (chosen === "*") throw new Error("* stands for every entity. Choose one of them above.");
    if (!session.uuid) await readLayers();
    if (mine !== openings) return;
    view = VIEWS[name][1]();
    fill(main, view.element);
    await view.refresh();
  } catch (error) {
    if (mine === openings) fill(main, empty("This view could not be loaded", error.message));
  }
}

function changeEntity(entity) {
  Object.assign(session, { entity, uuid: null, personal: null });
  forgotAt = null;
  showName(entity);
  // A dialog would go on to act on the new entity.
  document.querySelectorAll("dialog:not(.signin)").forEach((box) => box.close());
  // For that reason these wait for the first one.
  for (const id of ["entity", "ingest"]) byId(id).disabled = false;
}

function showName(name) {
  document.title = `${name} · Dume`;
  byId("entity").textContent = name;
  byId("entity").title = `${session.entity}: choose another project`;
}

async function readLayers() {
  const { entity } = session;
  const layers = await get("/api/layers");
  if (entity !== session.entity) return;
  Object.assign(session, { uuid: layers.canonical_uuid, personal: layers.personal });
  showName(readable(entity, layers.project));
  if (forgotAt !== null && forgotAt !== layers.forgot_at) dropQuotations();
  forgotAt = layers.forgot_at;
}

// Nobody is told what was forgotten, so all that might quote it goes. A dialog may know that it `stays`.
function dropQuotations() {
  session.forgettings = (session.forgettings ?? 0) + 1;
  document.querySelectorAll(".message:not(.lasting)").forEach((message) => message.remove());
  const closeUnlessItStays = async (box) => (await box.stays?.()) || box.close();
  document.querySelectorAll("dialog:not(.lasting, .signin)").forEach(guarded(closeUnlessItStays));
}

// A burst of events costs one refresh at a time.
async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale) {
    stale = false;
    await guarded(main.contains(view?.element ?? null) ? view.refresh : open)();
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  refreshing = false;
}

// An event may have been missed, and it may have been a forgetting.
async function catchUp() {
  if (session.uuid) await readLayers();
  if (main.children.length) await refresh();
}

// An entity that has been forgotten has no name left, so events are matched by UUID.
function onEvent({ type, canonical_uuid: whose }) {
  if (whose !== session.uuid && whose !== session.personal?.canonical_uuid) return;
  if (type === "FORGET") return catchUp();
  if (view?.follows.test(type)) refresh();
}

// The caller's own entity, unless that is empty and there are others.
async function usualEntity() {
  const own = (await get("/api/layers")).entity_id;
  const names = (await listEntities()).all.map((each) => each.name);
  if (!names.length || names.includes(own)) return own;
  return (await get("/api/records", { limit: 1 })).count ? own : names[0];
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("dume-theme", theme);
  dispatchEvent(new Event("themechange"));
}

async function start() {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const theme = () => document.documentElement.dataset.theme || (systemIsDark.matches ? "dark" : "light");
  setTheme(localStorage.getItem("dume-theme") ?? "");
  byId("theme").onclick = () => setTheme(theme() === "dark" ? "light" : "dark");
  byId("ingest").onclick = guarded(openIngest);
  byId("entity").onclick = guarded(() => openPicker(session.caller.personal));
  await identify();
  usual = await usualEntity();
  addEventListener("hashchange", guarded(open));
  addEventListener("written", refresh);
  await guarded(open)();
  listen(onEvent, guarded(catchUp));
}

start().catch((error) => fill(main, empty("The inspector could not start", error.message)));
