// The facts that are kept under the user's name: lists, adds, corrects, erases and exports them.
// The list is fetched again after each change, since a new fact may replace one that it contradicts.

import { eraseFacts, failureOf, listFacts, setFact } from "./api.js";
import { button, byId, confirmed, download, fill, limitBytes, notice } from "./dom.js";
import { FACT_BYTES, factRow } from "./fact-row.js";
import { count, explain } from "./format.js";
import { userName } from "./user.js";

/** @import { Fact } from "./types.js" */

const WITHHELD = "Only an administrator’s key can list, correct or erase the facts. Replies still use them.";

const section = byId("facts", HTMLElement);
const title = byId("facts-title", HTMLElement);
const list = byId("fact-list", HTMLElement);
const problem = byId("facts-problem", HTMLElement);
const input = byId("new-fact", HTMLInputElement);

let withheld = false;
let changing = false;
/** Counts the loads, so that a late answer for an earlier name is not shown. */
let loads = 0;

/** @param {boolean} allowed */
export function offerFacts(allowed) {
  withheld = !allowed;
  if (section.closest("dialog")?.open) loadFacts();
}

export async function loadFacts() {
  section.hidden = true;
  input.value = "";
  input.setCustomValidity("");
  await refresh();
}

async function refresh() {
  const load = ++loads;
  fill(problem, userName() && withheld && notice("info", WITHHELD));
  if (!userName() || withheld) return;
  const facts = await listFacts(userName()).catch(failureOf);
  if (load !== loads) return;
  if (Array.isArray(facts)) draw(facts);
  else fill(problem, notice("error", explain(facts), button("button", refresh, "Try again")));
}

/** @param {Fact[]} facts */
function draw(facts) {
  const rows = facts.map((fact) =>
    factRow(fact, {
      correct: (text) => change("corrected", () => setFact(userName(), text, fact.id), title),
      erase: () => change("erased", () => eraseFacts(userName(), fact.id), title),
    }),
  );
  fill(list, ...rows.reverse());
  title.textContent = facts.length === 0 ? "No facts yet" : count(facts.length, "fact");
  byId("fact-actions", HTMLElement).hidden = facts.length === 0;
  section.hidden = false;
}

/**
 * Makes one change at a time. After a failure, what was typed stays as it is.
 * @param {string} done What happens to the fact, as in "erased".
 * @param {() => Promise<void>} work
 * @param {HTMLElement} next Takes the focus from a control that the change removes.
 */
async function change(done, work, next) {
  if (changing) return;
  changing = true;
  const failure = await work().catch(failureOf);
  changing = false;
  // A 404 means that the fact has been erased or replaced elsewhere.
  const gone = failure?.status === 404;
  if (!failure || gone) {
    await refresh();
    next.focus();
  }
  if (failure) complain(`Nothing was ${done}. ${gone ? "That fact is no longer there." : explain(failure)}`);
}

/** @param {string} text */
function complain(text) {
  fill(problem, notice("error", text));
  problem.scrollIntoView({ block: "nearest" });
}

async function add() {
  await setFact(userName(), input.value);
  input.value = "";
}

byId("fact-form", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  change("added", add, input);
});
byId("erase-all", HTMLButtonElement).addEventListener("click", async () => {
  byId("erase-name", HTMLElement).textContent = userName();
  if (!(await confirmed(byId("erase-dialog", HTMLDialogElement)))) return;
  change("erased", () => eraseFacts(userName(), "all"), title);
});
byId("export", HTMLButtonElement).addEventListener("click", async () => {
  const user = userName();
  const facts = await listFacts(user).catch(failureOf);
  if (Array.isArray(facts)) download("conversant-memory.json", `${JSON.stringify({ user, facts }, null, 2)}\n`);
  else complain(`Nothing was exported. ${explain(facts)}`);
});
limitBytes(input, FACT_BYTES);
