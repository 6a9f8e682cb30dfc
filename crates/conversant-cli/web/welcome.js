// The first things to try, which depend on whether there are documents and who may add them.

import { send } from "./chat.js";
import { button, byId, element, fill } from "./dom.js";
import { setComparing } from "./methods.js";
import { chooseFiles } from "./uploads.js";

const PERSONAL = "I’m a nurse, and I’m nervous about my first night shift tomorrow.";
const COMPARED = "I’m a keen runner, and I just finished my first marathon!";
const OVERVIEW = "What are these documents about?";

/**
 * @param {boolean} hasDocuments
 * @param {boolean} admin
 */
export function suggest(hasDocuments, admin) {
  const compare = () => {
    setComparing(true);
    send(COMPARED);
  };
  fill(
    byId("suggestions", HTMLElement),
    hasDocuments && card("Ask the documents", OVERVIEW, () => send(OVERVIEW)),
    !hasDocuments && admin && card("Add a document", "Get answers that cite the passage they came from.", chooseFiles),
    card("Talk about your day", PERSONAL, () => send(PERSONAL)),
    card("Compare two methods", COMPARED, compare),
  );
}

/**
 * @param {string} title
 * @param {string} text
 * @param {() => void} onClick
 */
function card(title, text, onClick) {
  return button("suggestion", onClick, element("strong", {}, title), element("span", {}, text));
}
