import { get, post } from "./api.js";
import {
  badge,
  button,
  choice,
  clearSent,
  dialog,
  empty,
  field,
  fill,
  form,
  h,
  moment,
  pager,
  submit,
  table,
} from "./dom.js";

const PAGE = 40;
const CARD_IDS = { adr: "adr_id", error: "fingerprint", incident: "incident_id" };

const paged = (path, name, query) => async (cursor) => {
  const page = await get(path, { ...query, limit: PAGE, cursor });
  return { items: page[name], next: page.next_cursor };
};

// The catalogue comes whole, since it is also an export.
async function schemas(start = 0) {
  const { opcodes } = await get("/api/schema");
  return { items: opcodes.slice(start, start + PAGE), next: start + PAGE < opcodes.length ? start + PAGE : null };
}

// Each has how to load a page, how to draw it, and how one comes to have any.
const DRAWERS = {
  Rules: [
    paged("/api/cabinet/rules", "workflows"),
    (rules) => rules.map(workflow),
    "A rule reaches every prompt until it is retired. Add one above, or write dume: rule TEXT in a chat.",
  ],
  Workflows: [
    paged("/api/cabinet/workflows", "workflows", { retired: true }),
    (workflows) => workflows.map(workflow),
    "An agent records one with the MCP tool cabinet_record_workflow.",
  ],
  Handoffs: [
    paged("/api/cabinet/handoffs", "handoffs"),
    (handoffs) => handoffs.map(handoff),
    "An agent leaves one with the MCP tool cabinet_refresh, and the next conversation starts from it.",
  ],
  Cards: [
    paged("/api/cards", "cards"),
    (cards) => cards.map(card),
    "Pull requests, errors and incidents become cards through POST /api/intake/enterprise.",
  ],
  Schemas: [
    schemas,
    (opcodes) => h(".panel", {}, table(["Opcode", "Key", "Type", "Description"], opcodes.map(schema))),
    "",
  ],
};

export function cabinet() {
  let list;
  const drawer = h(".stack");
  const text = field("A new rule", { required: "" });
  const mint = async () => {
    const move = text.value;
    await post("/api/cabinet/rules", { title: [...move].slice(0, 60).join(""), move });
    clearSent(text, move);
  };

  function open(name) {
    const [load, draw, advice] = DRAWERS[name];
    list = pager(load, (items) => (items.length ? draw(items) : empty(`No ${name.toLowerCase()} yet`, advice)));
    fill(drawer, name === "Rules" && form("row", mint, text, submit("Add")), list.element);
    return list.refresh();
  }

  const element = h(
    ".stack.wide",
    {},
    h(".row", {}, h("h2.grow", {}, "Cabinet"), choice(Object.keys(DRAWERS), "Rules", open)),
    drawer,
  );
  return { element, refresh: () => list?.refresh() ?? open("Rules"), follows: /^(CABINET|CARD|SCHEMA|FORGET)/ };
}

const labelled = (label, text) => text && h("p.text", {}, h("span.soft", {}, `${label} `), text);

function workflow(each) {
  const retire = () => post("/api/cabinet/workflows/amend", { wf_id: each.id, retire: true });
  const titled = each.title && !each.move.startsWith(each.title);
  return h(
    "article.panel.stack",
    {},
    h(
      ".row",
      {},
      badge(each.id, "blue"),
      each.rule && badge("rule", "violet"),
      each.retired && badge("retired", "amber"),
      h("h3.grow", {}, titled ? each.title : each.move),
      h("span.soft", {}, `${each.category} · version ${each.version} · ${moment(each.timestamp)}`),
      !each.retired && button("Retire", retire, "quiet", { "data-name": `retire ${each.id}` }),
    ),
    each.trigger !== "Always active" && labelled("When", each.trigger),
    titled && labelled("Do", each.move),
    labelled("Why", each.why),
  );
}

const handoff = (each) =>
  h(
    "article.panel.stack",
    {},
    h("p.soft", {}, `${moment(each.timestamp)} · ${each.origin}`),
    h("p.text", {}, each.summary),
    labelled("Next", each.next_move),
    labelled("Files", each.files_touched),
  );

function card(each) {
  const read = async () => {
    const { text } = await get(`/api/cards/${each.kind}`, { [CARD_IDS[each.kind]]: each.id });
    dialog(each.id, h("pre", { tabindex: 0 }, text));
  };
  const open = each.kind !== "adr" && !each.resolved;
  return h(
    "article.panel.row",
    {},
    badge(each.id, open ? "red" : "blue"),
    each.resolved && badge("resolved", "green"),
    h("h3.grow", {}, each.title),
    h("span.soft", {}, [each.module, moment(each.timestamp)].filter(Boolean).join(" · ")),
    button("Read", read, "quiet", { "data-name": `read ${each.id}` }),
    open && button("Resolve", () => post("/api/cards/resolve", { id: each.id, kind: each.kind }), "quiet"),
  );
}

const schema = (each) => [
  each.opcode,
  h("code", {}, each.name),
  each.enum_values
    ? Object.values(each.enum_values).join(", ")
    : [each.data_type, each.unit].filter(Boolean).join(", "),
  each.description,
];
