// The page: the key, the list of tools, and the panel of the chosen one.

/** @import { Session } from "./call.js" */
/** @import { Tool } from "./client.js" */
import { showCall } from "./call.js";
import { Client, Refusal } from "./client.js";
import { curlCopier } from "./curl.js";
import { badge, h, problem } from "./dom.js";
import { fields } from "./form.js";
import { sourcesView } from "./sources.js";

const WHILE_INDEXING_MS = 2000;

const keyField = /** @type {HTMLInputElement} */ (part("key"));
/** @type {Session} */
let session;
/**
 * By their tools' definitions. They keep what was typed and answered while another is shown.
 * @type {Map<string, HTMLElement>}
 */
const panels = new Map();
/** Counts the loads, so that one that has been overtaken shows nothing. */
let latest = 0;

part("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const key = keyField.value.trim();
  keyField.value = "";
  keyField.placeholder = key ? "in use" : "or token";
  begin(key);
});
part("refresh").addEventListener("click", load);
addEventListener("hashchange", showChosen);
begin("");

/** @param {string} key Nothing that the last one fetched stays on the page. */
function begin(key) {
  session = { client: new Client(key), tools: [] };
  panels.clear();
  for (const id of ["tools", "main", "sources"]) part(id).replaceChildren();
  load();
}

async function load() {
  const turn = ++latest;
  try {
    const tools = await session.client.tools();
    if (turn !== latest) return;
    session.tools = tools;
  } catch (error) {
    if (turn === latest) showFailure(error);
    return;
  }
  part("tools").replaceChildren(...session.tools.map(toolLink));
  showChosen();
  part("sources").replaceChildren(h("p", { class: "note" }, "Checking…"));
  watchSources(turn);
}

/** @param {number} turn */
async function watchSources(turn) {
  if (turn !== latest) return;
  try {
    const sources = await session.client.sources();
    if (turn !== latest) return;
    part("sources").replaceChildren(sourcesView(sources));
    if (sources.some(({ state }) => state === "indexing")) {
      setTimeout(() => watchSources(turn), WHILE_INDEXING_MS);
    }
  } catch (error) {
    if (turn === latest) part("sources").replaceChildren(problem(error));
  }
}

/** @param {unknown} error */
function showFailure(error) {
  session.tools = [];
  for (const id of ["tools", "sources"]) part(id).replaceChildren();
  if (!(error instanceof Refusal && error.status === 401)) {
    part("main").replaceChildren(problem(error));
    return;
  }
  const advice = "Enter a key or token above. This page forgets it when you close or reload it.";
  part("main").replaceChildren(h("h2", {}, "This server needs a key"), h("p", {}, advice));
  if (session.client.hasKey) part("main").append(problem(error));
  keyField.placeholder = "or token";
  keyField.focus();
}

/** @param {Tool} tool */
function toolLink(tool) {
  const name = h("span", {}, tool.identifier);
  const link = h("a", { href: hashOf(tool) }, name, tool.writes && badge("writes"));
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (location.hash !== link.hash) history.pushState(null, "", link.hash);
    showChosen();
    /** @type {HTMLElement | null} */ (
      part("main").querySelector(".field > [id], button")
    )?.focus();
  });
  return h("li", {}, link);
}

function showChosen() {
  const tool = session.tools.find((one) => hashOf(one) === location.hash) ?? session.tools.at(0);
  if (!tool) return;
  for (const link of part("tools").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === hashOf(tool) ? "page" : null;
  }
  const definition = JSON.stringify(tool);
  const shown = panels.get(definition) ?? panel(session, tool);
  panels.set(definition, shown);
  if (!shown.isConnected) part("main").replaceChildren(shown);
  document.title = `${tool.identifier} · toolbooth`;
}

/** @param {Session} owner @param {Tool} tool */
function panel(owner, tool) {
  const inputs = fields(tool.schema, tool.secrets);
  const run = h("button", { class: "primary" }, tool.writes ? "Run…" : "Run");
  const { copier, shown } = curlCopier(owner.client, tool, inputs.read);
  const form = h("form", {}, inputs.element, h("div", { class: "actions" }, run, copier), shown);
  const result = h("section", { class: "result", "aria-label": "Result" });
  form.addEventListener("input", () => shown.replaceChildren());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // Not `disabled`, which would take the focus away.
    if (run.ariaDisabled) return;
    run.ariaDisabled = "true";
    await showCall(result, owner, tool, inputs.read());
    run.ariaDisabled = null;
  });
  const title = h("h2", { class: "title" }, tool.identifier, tool.writes && badge("writes"));
  return h("article", {}, title, h("p", { class: "summary" }, tool.summary), form, result);
}

/** @param {Tool} tool */
function hashOf(tool) {
  return `#${encodeURIComponent(tool.identifier)}`;
}

/** @param {string} id */
function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
