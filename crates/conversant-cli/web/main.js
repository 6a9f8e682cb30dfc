// Asks the server what it offers, and opens each part of the page accordingly.

import { failureOf, getInfo } from "./api.js";
import { openChat } from "./chat.js";
import { focusComposer } from "./composer.js";
import { openDocuments } from "./documents.js";
import { button, byId, fill, notice } from "./dom.js";
import { offerFacts } from "./facts.js";
import { explain, fileName } from "./format.js";
import { keyEvents } from "./key.js";
import "./memory.js";
import { offerMethods } from "./methods.js";
import { offerUploads } from "./uploads.js";
import { setUserName } from "./user.js";
import { suggest } from "./welcome.js";

/** @import { Info } from "./types.js" */

const banner = byId("connection", HTMLElement);

function connect() {
  fill(banner);
  getInfo().then(open, (error) => {
    const failure = failureOf(error);
    const again = button("button", connect, failure.status === 401 ? "Enter a key" : "Try again");
    fill(banner, notice(failure.status === 401 ? "warning" : "error", explain(failure), again));
  });
}

/** @param {Info} info */
function open(info) {
  const where = info.upstream ? `Messages and passages are sent to ${info.upstream}.` : "It can be wrong.";
  byId("model", HTMLElement).textContent = `${fileName(info.model)} writes the replies. ${where}`;
  offerMethods(info);
  offerUploads(info);
  if (info.user) setUserName(info.user);
  offerFacts(info.memory);
  openChat(info);
  openDocuments(info.admin, (hasDocuments) => suggest(hasDocuments, info.admin));
  if (document.activeElement === document.body) focusComposer();
}

// Another key may have other rights.
keyEvents.addEventListener("change", connect);
connect();
