// Saves what was typed as a register's value, and settles a clash with another writer.

import { asJson, get, send, spell } from "./api.js";
import { button, dialog, fill, form, h, moment, submit, tell } from "./dom.js";
import { CHANGED_MEANWHILE } from "./parts.js";

const NOT_SET = 404;

function printsBack(text) {
  if (/^(0|-?[1-9]\d*)$/.test(text)) return BigInt.asIntN(64, BigInt(text)) === BigInt(text);
  if (!/^-?\d+\.\d+$/.test(text)) return text === "true" || text === "false";
  const real = Number(text);
  const needsExponent = real !== 0 && (Math.abs(real) < 1e-4 || Math.abs(real) >= 1e16);
  return !needsExponent && text === (Number.isInteger(real) ? `${real}.0` : String(real));
}

// Text that would pass for a number or a boolean.
export const isTextInDisguise = (value) => typeof value === "string" && printsBack(value);

// Typed text is sent as a number or boolean only if it would print back the same.
export async function save(entity, key, text, { revision, asText = false } = {}) {
  const head = JSON.stringify({ opcode: key, if_revision: revision }).slice(0, -1);
  const value = printsBack(text) && !asText ? text : JSON.stringify(text);
  const { body } = await send("/api/mutate", { entity_id: entity }, asJson(`${head},"value":${value}}`));
  body.notes.forEach((note) => tell(note));
}

const ownerOf = (register) => register.raw_hex.slice(0, 32);

async function currentRegister(entity, register) {
  try {
    const found = await get("/api/get", { key: register.opcode_name, entity_id: entity });
    return ownerOf(found) === ownerOf(register) ? found : null; // else it is the personal one beneath
  } catch (error) {
    if (error.status === NOT_SET) return null;
    throw error;
  }
}

const sameValue = (one, other) => JSON.stringify(one.human_value) === JSON.stringify(other.human_value);

export function edit(entity, register) {
  const { opcode_name: key, human_value: value } = register;
  const text = h("textarea", { rows: 4, "aria-label": "New value", autofocus: "" }, spell(value));
  const untouched = text.value; // with its line ends as the browser has them
  const choices = h(".stack", {}, h(".row", {}, submit("Save")));

  function end(words) {
    box.close();
    tell(words);
  }

  // `seen` is the register as the user last saw it, or null if they saw that it was gone.
  async function saveOver(seen) {
    try {
      await save(entity, key, text.value, { revision: seen?.revision ?? 0, asText: isTextInDisguise(value) });
    } catch (error) {
      if (error.status !== CHANGED_MEANWHILE) throw error;
      const current = await currentRegister(entity, register);
      const wasOnlyMarked = seen && current && current.revision !== seen.revision && sameValue(seen, current);
      return wasOnlyMarked ? saveOver(current) : offerChoice(current);
    }
    end(`Saved ${key}.`);
  }

  function offerChoice(current) {
    const news = current
      ? [
          h(
            "p.amber",
            {},
            `While you were editing, it was changed (${current.origin}, ${moment(current.timestamp)}) to:`,
          ),
          h("pre", {}, spell(current.human_value)),
        ]
      : h("p.amber", {}, "While you were editing, it was removed.");
    const mine = button("Save mine", () => saveOver(current), "primary");
    const theirs = button(current ? "Keep theirs" : "Leave it removed", () =>
      end(`Your edit of ${key} was not saved.`),
    );
    fill(choices, news, h(".row", {}, mine, theirs));
  }

  const done = () => (text.value === untouched ? end(`You made no change to ${key}.`) : saveOver(register));
  const box = dialog(key, form("stack", done, text, choices));
  // Forgetting something else must not cost what has been typed.
  box.stays = async () => (await currentRegister(entity, register))?.revision === register.revision;
}
