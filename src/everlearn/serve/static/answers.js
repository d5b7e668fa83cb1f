// The prediction for the present input, and corrections to it.

import { $, ask, guarded, notify, samples } from "./api.js";
import { labelsOf } from "./classes.js";

let asked = null; // the latest input
let answered = null; // the one whose prediction is on show
let latest = 0;

export async function predict(page, input = asked) {
  asked = input;
  const turn = ++latest;
  if (!page.model.classes.length) return draw(page, null, "Teach a class first. Predictions will appear here.");
  if (input === null) return draw(page, null, "Waiting for something to classify.");
  const { predictions } = await ask("predict", samples([input]));
  if (turn !== latest) return;
  answered = input;
  draw(page, predictions[0]);
}

function correction(page, chosen) {
  return guarded(async () => {
    const label = chosen();
    await ask("correct", samples([answered], label));
    notify(`Learned that this is “${label}”.`);
    await page.changed();
  });
}

function draw(page, prediction, hint) {
  const verdict = prediction ? (prediction.unknown ? "Unknown: unlike every class" : String(prediction.label)) : hint;
  if ($("#verdict").textContent !== verdict) $("#verdict").textContent = verdict;
  $("#verdict").className = prediction ? (prediction.unknown ? "unknown" : "known") : "";

  // Best first, but rows keep their place under the pointer or the focus, so that none flees a click.
  const top = new Map((prediction?.top ?? []).map(({ label, confidence }) => [String(label), confidence]));
  const rows = new Map([...$("#guesses").children].map((row) => [row.dataset.label, row]));
  const held = $("#guesses").matches(":hover, :focus-within");
  rows.forEach((row, label) => top.has(label) || row.remove());
  for (const [label, confidence] of top) {
    const row = rows.get(label) ?? $("#guesses").appendChild(rowFor(label, page));
    if (!held) $("#guesses").append(row);
    $("meter", row).value = confidence;
    $(".share", row).textContent = `${Math.round(100 * confidence)}%`;
  }

  const others = prediction ? labelsOf(page.model).filter((label) => !top.has(label)) : [];
  const menu = $("#other-class");
  $("#other").hidden = !others.length;
  $("#other").onsubmit = correction(page, () => menu.value);
  if (document.activeElement !== menu && others.join() !== [...menu.options].map(({ value }) => value).join()) {
    menu.replaceChildren(...others.map((label) => new Option(label, label)));
  }
}

function rowFor(label, page) {
  const row = $("#guess").content.firstElementChild.cloneNode(true);
  row.dataset.label = $(".label", row).textContent = $("meter", row).ariaLabel = label;
  $("button", row).ariaLabel = `It is this: ${label}`;
  $("button", row).onclick = correction(page, () => label);
  return row;
}
