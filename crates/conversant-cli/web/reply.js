// Draws one reply with its knowledge beside it, as it streams and once it has ended.

import { Citations } from "./citations.js";
import { copiedView } from "./copied.js";
import { copyButton } from "./copy.js";
import { button, element, fill, icon, notice } from "./dom.js";
import { count, methodName } from "./format.js";
import { knowledgeList } from "./knowledge.js";
import { markdown } from "./markdown.js";
import { outcome } from "./outcome.js";
import { trace } from "./trace.js";

/** @import { Reply, TurnRecord } from "./types.js" */

/**
 * @param {Reply} reply
 * @param {{kinds: string[], last: number, retry: () => void}} context `last` is the index of the message answered.
 * @returns {{node: HTMLElement, update: () => void}}
 */
export function replyView(reply, { kinds, last, retry }) {
  const head = element("div", { class: "reply-head" }, element("h3", {}, methodName(reply.method)));
  const prose = element("div", { class: "prose" });
  const working = element("p", { class: "working" });
  const answer = element("div", { class: "answer" }, head, prose, working);
  const known = element("div", { class: "knowledge", role: "group", "aria-label": "Knowledge", hidden: "" });
  const columns = element("div", { class: "reply-columns" }, answer, known);
  const node = element("article", { class: "reply", tabindex: "-1" }, columns);

  function showKnowledge() {
    if (!reply.knowledge || !known.hidden) return;
    const unused = reply.method === "plain" && reply.knowledge.length === 0;
    const none = element("p", { class: "nothing" }, "This method looks for no knowledge.");
    fill(known, unused ? none : knowledgeList(reply.knowledge, kinds, last));
    known.hidden = false;
  }

  function showProgress() {
    // Citations come last. Until then a mark has its final look, so that the text does not shift.
    const cites = reply.knowledge?.some((each) => each.source);
    fill(
      prose,
      ...markdown(reply.text, (number) => (cites ? element("span", { class: "cite" }, `${number}`) : undefined)),
    );
    working.textContent = reply.knowledge ? "Writing…" : "Reading your message…";
  }

  function showEnd() {
    const citations = new Citations(reply.record?.citations ?? []);
    const mark = citations.mark.bind(citations);
    const copied = copiedView(reply, mark);
    fill(prose, ...(copied ? [copied.line] : markdown(reply.text, mark)));
    const ending = outcome(reply);
    const whole = reply.state === "complete";
    const again = button(`button retry${whole ? " quiet" : ""}`, retry, icon("retry"), "Try again");
    const actions = element(
      "div",
      { class: "actions" },
      reply.text && copyButton(reply),
      reply.record && traceButton(reply.record, answer),
      whole && again,
    );
    head.append(groundingBadge(reply.record));
    const remark = ending && notice(ending.tone, ending.text, !whole && again);
    fill(answer, head, prose, copied?.legend, citations.node, remark, learnt(reply.record), actions);
  }

  function update() {
    node.dataset.state = reply.state;
    showKnowledge();
    if (reply.state === "running") showProgress();
    else showEnd();
  }

  update();
  return { node, update };
}

/** @param {TurnRecord | undefined} record */
function groundingBadge(record) {
  if (record?.grounding !== "cited") return "";
  const text = record.quoted ? "The documents’ own words" : `Cites ${count(record.citations.length, "passage")}`;
  return element("span", { class: "badge" }, text);
}

/** @param {TurnRecord | undefined} record */
function learnt(record) {
  const changes = Object.entries({ "Newly remembered": record?.remembered, Forgotten: record?.forgotten });
  const said = changes.flatMap(([what, facts]) =>
    facts?.length ? [`${what}:`, ...facts.map(({ text }) => `“${text}”`)] : [],
  );
  return said.length > 0 ? element("p", { class: "learnt" }, icon("memory"), said.join(" ")) : "";
}

/**
 * @param {TurnRecord} record
 * @param {HTMLElement} parent
 */
function traceButton(record, parent) {
  /** @type {HTMLElement | undefined} */
  let panel;
  const toggle = () => {
    panel ??= trace(record);
    if (panel.isConnected) panel.remove();
    else parent.appendChild(panel).scrollIntoView({ block: "nearest" });
    node.ariaExpanded = String(panel.isConnected);
  };
  const node = button("button quiet", toggle, icon("prompt"), "Prompt and timings");
  node.ariaExpanded = "false";
  return node;
}
