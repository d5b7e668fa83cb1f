import { $, ask, complain, counted, guarded, parse, request, show, takeFiles } from "./api.js";
import { predict } from "./answers.js";
import * as camera from "./camera.js";
import * as classes from "./classes.js";

const page = {
  model: null,
  kind: null,

  // Hides what belongs to other kinds of input.
  fit(element) {
    const wanted = page.kind === "pictures" ? "pictures" : "typed";
    element.querySelectorAll("[data-for]").forEach((part) => (part.hidden = part.dataset.for !== wanted));
  },

  async refresh() {
    const model = (page.model = await ask("model"));
    page.kind = model.encoder_details.kind;
    const sizes = [counted(model.classes.length, "class", "classes"), counted(model.samples, "example")];
    $("#about").textContent = [...sizes, `${page.kind}, through ${model.encoder}`.replace(", through vectors", "")].join(" · ");
    $("#download").disabled = !model.classes.length;
    classes.render(page);
  },

  async changed() {
    await page.refresh();
    if (!camera.isOn()) await predict(page);
  },

  async startCamera() {
    if (camera.isOn()) return;
    await camera.start();
    watchCamera().catch((error) => (camera.stop(), complain(error)));
  },
};

async function watchCamera() {
  while (camera.isOn()) {
    const frame = await camera.frame();
    await Promise.all([camera.isOn() && !document.hidden && predict(page, frame), camera.pause(250)]);
  }
}

$("#problem button").onclick = () => complain(null);
$("#filter").oninput = () => classes.render(page);
// A drop beside a card must not make the browser leave for the file.
window.ondragover = window.ondrop = (event) => event.preventDefault();

$("#add-class").onsubmit = guarded(() => {
  const label = $("#new-class").value.trim();
  if (!label) throw new Error("Give the class a name.");
  $("#new-class").value = "";
  classes.add(label, page);
  return predict(page);
});

$("#toggle-camera").onclick = guarded(() => {
  if (!camera.isOn()) return page.startCamera();
  camera.stop();
  return predict(page, null);
});

let typing;
$("#ask-text").oninput = ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(guarded(() => predict(page, target.value.trim() ? parse(target.value, page.kind) : null)), 200);
};

$("#download").onclick = guarded(async () => {
  const href = URL.createObjectURL(await (await request("model/file")).blob());
  Object.assign(document.createElement("a"), { href, download: "model.everlearn" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});

await guarded(async () => {
  await page.changed();
  page.fit($("#try"));
  $("#ask-text").placeholder = page.kind === "texts" ? "Type a text to classify" : "Type a vector: 0.9, 0.1, 0.3";
  $("main").hidden = false;
  // Others may be teaching too.
  setInterval(() => document.hidden || page.refresh().catch(complain), 5000);
  if (page.kind !== "pictures") return;
  takeFiles($("#question"), $("#choose"), $("#ask-file"), async ([picture]) => {
    camera.stop();
    $("#asked").hidden = true;
    await predict(page, picture).catch(async (error) => {
      await predict(page, null);
      throw error;
    });
    show($("#asked"), picture);
    $("#asked").hidden = false;
  });
})();
