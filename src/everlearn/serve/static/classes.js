// A card for each class, with the ways to teach it.

import { $, ask, closed, counted, guarded, notify, parse, samples, show, takeFiles } from "./api.js";
import * as camera from "./camera.js";

const MOST_CARDS = 60;
const PICTURES_A_REQUEST = 8;
const cards = new Map();
// The server knows a class only once it has an example.
const waiting = new Set();

export const labelsOf = (model) => [...new Set([...waiting, ...model.classes.map(({ label }) => String(label))])];

export function add(label, page) {
  waiting.add(label);
  $("#filter").value = "";
  render(page);
  $(page.kind === "pictures" ? ".upload" : "textarea", cards.get(label)).focus();
}

export function render(page) {
  const counts = new Map(page.model.classes.map(({ label, samples }) => [String(label), samples]));
  const all = labelsOf(page.model);
  const found = all.filter((label) => label.toLowerCase().includes($("#filter").value.toLowerCase()));
  const shown = found.slice(0, MOST_CARDS);
  for (const [label, card] of cards) {
    if (!shown.includes(label)) cards.delete(label) && card.remove();
  }
  // Cards stay in place, so that focus and a held button survive each update.
  for (const label of shown) {
    if (!cards.has(label)) {
      cards.set(label, cardFor(label, page));
      $("#classes")[waiting.has(label) && all.length > 6 ? "prepend" : "append"](cards.get(label));
    }
    $(".count", cards.get(label)).textContent = counts.has(label) ? counted(counts.get(label), "example") : "no examples yet";
  }
  $("#no-classes").hidden = all.length > 0;
  $("#filter").hidden = all.length <= 8 && !$("#filter").value;
  $("#more-classes").textContent = shown.length < all.length ? `Showing ${shown.length} of ${all.length} classes.` : "";
}

function cardFor(label, page) {
  const card = $("#class-card").content.firstElementChild.cloneNode(true);
  $("h3", card).textContent = label;
  card.setAttribute("role", "group");
  card.ariaLabel = label;
  page.fit(card);

  async function teach(inputs) {
    card.ariaBusy = true;
    try {
      await ask("learn", samples(inputs, label));
    } finally {
      card.ariaBusy = false;
    }
    for (const picture of inputs.filter((input) => input instanceof Blob)) {
      const image = Object.assign(new Image(), { alt: "", onerror: () => image.remove() });
      show(image, picture);
      $(".thumbnails", card).prepend(image);
      $(".thumbnails :nth-child(13)", card)?.remove();
    }
    await page.changed();
  }

  if (page.kind === "pictures") {
    takeFiles(card, $(".upload", card), $("input", card), async (files) => {
      for (let start = 0; start < files.length; start += PICTURES_A_REQUEST) {
        await teach(files.slice(start, start + PICTURES_A_REQUEST)).catch((error) => {
          throw new Error(`${error.message}. Learned ${start} of ${counted(files.length, "picture")}.`);
        });
      }
    });
    holdToRecord($(".record", card), teach, page);
  } else {
    const box = $("textarea", card);
    box.ariaLabel = `Examples of ${label}`;
    box.placeholder = page.kind === "texts" ? "Examples, one a line" : "Vectors, one a line: 0.9, 0.1, 0.3";
    $("form", card).onsubmit = guarded(async () => {
      await teach(box.value.split("\n").filter((line) => line.trim()).map((line) => parse(line, page.kind)));
      box.value = "";
    });
  }

  $(".forget", card).onclick = guarded(async () => {
    if (page.model.classes.some((known) => String(known.label) === label)) {
      $("#confirm-title").textContent = `Forget “${label}”?`;
      if ((await closed($("#confirm"))) !== "yes") return;
      await ask("forget", { label });
      notify(`Forgot “${label}”.`);
    }
    waiting.delete(label);
    await page.changed();
    $("#new-class").focus();
  });
  return card;
}

function holdToRecord(button, teach, page) {
  let held = false;
  let recording = false;
  const press = guarded(async () => {
    button.ariaPressed = held = true;
    if (recording) return;
    recording = true;
    try {
      await page.startCamera();
      while (held && camera.isOn()) await Promise.all([teach([await camera.frame()]), camera.pause(150)]);
    } finally {
      button.ariaPressed = held = recording = false;
    }
  });
  const release = () => (button.ariaPressed = held = false);
  button.onpointerdown = (event) => event.button === 0 && press();
  button.onkeydown = (event) => void ([" ", "Enter"].includes(event.key) && !event.repeat && press());
  button.onpointerup = button.onpointerleave = button.onpointercancel = button.onkeyup = button.onblur = () => void release();
  button.oncontextmenu = () => false;
}
