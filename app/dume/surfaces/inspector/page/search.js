import { get, post } from "./api.js";
import { badge, button, choice, dialog, empty, field, fill, form, h, moment, pager, submit, tell } from "./dom.js";

const PAGE = 20;
const SCOPES = { Everything: "all", Memories: "memories", Documents: "documents" };
const PARTS = {
  words: "matching words",
  meaning: "likeness of meaning",
  neighbours: "lent by neighbouring turns",
  speaker: "the speaker was named",
  date: "the date was named",
  tells_time: "it says when",
  tie_break: "salience, age and recurrence",
  rivals: "its place among rival statements",
};

export function search() {
  let scope = "all";
  let list;
  let wanted = ""; // as last submitted, not as being typed
  const query = field("Search memories and documents", { type: "search" });
  const retired = h("input", { type: "checkbox", onchange: start });
  const [results, mode] = [h(".stack"), h("p.soft")];

  async function hits(offset = 0) {
    const asked = { query: wanted, k: offset + PAGE + 1, scope, retired: retired.checked, explain: true };
    const found = await post("/api/recall", asked);
    mode.textContent = [`Recall is ${found.mode}.`, ...(found.notes ?? [])].join(" ");
    return {
      items: found.results.slice(offset, offset + PAGE),
      next: found.results.length > offset + PAGE ? offset + PAGE : null,
    };
  }

  async function newest(cursor) {
    const page = await get("/api/memories", { limit: PAGE, cursor, status: retired.checked ? "superseded" : "active" });
    mode.textContent = page.memories.length ? `The newest ${retired.checked ? "superseded " : ""}memories.` : "";
    const items = page.memories.map((each) => ({
      ...each,
      timestamp: each.occurred_at ?? each.created,
      source: each.source || each.origin,
    }));
    return { items, next: page.next_cursor };
  }

  function start() {
    wanted = query.value.trim();
    const asking = Boolean(wanted);
    list = pager(asking ? hits : newest, (items) => (items.length ? items.map(hit) : nothing(asking)));
    fill(results, list.element);
    return list.refresh();
  }

  const element = h(
    ".stack.wide",
    {},
    h("h2", {}, "Search"),
    form("row", start, query, submit("Search")),
    h(
      ".row",
      {},
      choice(Object.keys(SCOPES), "Everything", (chosen) => {
        scope = SCOPES[chosen];
        return start();
      }),
      h("label", {}, retired, " Include superseded"),
    ),
    mode,
    results,
  );
  return { element, refresh: () => list?.refresh() ?? start(), follows: /^(MEMORY|DOCUMENT|FORGET)/ };
}

function hit(found) {
  const isMemory = Boolean(found.kind);
  const place = found.page ? ` page ${found.page}` : found.line ? `:${found.line}` : "";
  return h(
    "article.panel.stack",
    {},
    h(
      ".row",
      {},
      badge(found.kind ?? "document", isMemory ? "blue" : "violet"),
      found.status && found.status !== "active" && badge(found.status, "amber"),
      found.rivals?.length > 0 && badge(`${found.rivals.length} rival${found.rivals.length > 1 ? "s" : ""}`, "amber"),
      h("p.soft.grow", {}, [found.speaker, found.source + place, moment(found.timestamp)].filter(Boolean).join(" · ")),
      isMemory && button("Details", () => showMemory(found), "quiet", { "data-name": `details ${found.id}` }),
      button("Forget", () => forget(found), "quiet", { "data-name": `forget ${found.id}` }),
    ),
    h(isMemory ? "p.text" : "pre", {}, found.content),
    found.explanation && explanation(found),
  );
}

function explanation({ id, score, explanation: parts }) {
  const lines = Object.entries(parts)
    .filter(([, share]) => Math.abs(share) >= 0.005)
    .map(([name, share]) =>
      h("p", {}, h("code", {}, `${share > 0 ? "+" : ""}${share.toFixed(2)} `), PARTS[name] ?? name),
    );
  return h("details.soft", {}, h("summary", { "data-name": `score ${id}` }, `Score ${score.toFixed(2)}`), lines);
}

async function showMemory({ id, rivals = [] }) {
  const read = (each) => get("/api/memories/get", { id: each });
  const { memory, versions } = await read(id);
  const others = (ids) =>
    Promise.all(
      ids
        .filter(Boolean)
        .slice(0, 10)
        .map(async (each) => (await read(each)).memory),
    );
  const section = (title, memories) =>
    memories.length > 0 && [
      h("h3", {}, title),
      memories.map((each) =>
        h("p.text", {}, each.content, h("span.soft", {}, ` ${moment(each.occurred_at ?? each.created)}`)),
      ),
    ];
  const facts = [memory.id, memory.status, memory.key && `key ${memory.key}`, ...memory.tags.map((tag) => `#${tag}`)];
  dialog(
    "Memory",
    h("p.text", {}, memory.content),
    h("p.soft", {}, facts.filter(Boolean).join(" · ")),
    section("Superseded by", await others([memory.superseded_by])),
    section("The same statement with another value", await others(rivals)),
    section("Earlier versions", versions),
  );
}

function forget(found) {
  const confirm = async () => {
    await post("/api/forget", { ids: [found.id] });
    box.close();
    tell("Forgotten.");
  };
  const what = found.kind ? "This memory, its history and what was derived from it" : `All the text of ${found.source}`;
  const box = dialog(
    "Forget for good?",
    h("pre", {}, found.content.slice(0, 400)),
    h("p", {}, `${what} will be erased. This cannot be undone.`),
    h(".row", {}, button("Forget", confirm, "primary")),
  );
}

const nothing = (asking) =>
  asking
    ? empty("Nothing matches", "Try other words, or include what was superseded.")
    : empty(
        "No memories here",
        "Search to look through ingested documents, or write a line such as this in a chat:",
        h("pre", {}, "dume: remember We deploy on Thursdays."),
      );
