// Talking to the server, and telling the user how it went.

export const $ = (selector, within = document) => within.querySelector(selector);
export const counted = (n, noun, plural = `${noun}s`) => `${n.toLocaleString("en")} ${n === 1 ? noun : plural}`;

export function closed(dialog) {
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  return new Promise((done) => dialog.addEventListener("close", () => done(dialog.returnValue), { once: true }));
}

export async function request(route, body) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body && !(body instanceof FormData)) headers["Content-Type"] = "application/json";
  const sent = headers["Content-Type"] ? JSON.stringify(body) : body;
  const answer = await fetch(`v1/${route}`, { method: body ? "POST" : "GET", headers, body: sent }).catch(() => {
    throw new Error("The server does not answer. Is everlearn serve still running?");
  });
  if (answer.status === 401) {
    $("#sign-in p").textContent = token ? "That token was not accepted." : "It was given as --token or EVERLEARN_TOKEN.";
    await closed($("#sign-in"));
    sessionStorage.setItem("token", $("#sign-in input").value);
    return request(route, body);
  }
  if (answer.ok) return answer;
  const cause = await answer.json().then(({ error }) => error.message, () => `The server answered ${answer.status}.`);
  throw new Error(cause);
}

export const ask = async (route, body) => (await request(route, body)).json();

// Pictures go as a form, and texts and vectors as JSON.
export function samples(inputs, label) {
  const labels = label === undefined ? [] : inputs.map(() => label);
  if (!(inputs[0] instanceof Blob)) return { inputs, labels };
  const form = new FormData();
  inputs.forEach((picture) => form.append("inputs", picture, picture.name ?? "webcam.jpg"));
  labels.forEach((text) => form.append("labels", text));
  return form;
}

export function parse(text, kind) {
  if (kind === "texts") return text;
  const numbers = text.split(/[\s,;[\]]+/).filter(Boolean).map(Number);
  if (!numbers.every(Number.isFinite)) throw new Error("This model takes vectors: type numbers, such as 0.9, 0.1, 0.3.");
  return numbers;
}

export function complain(error) {
  $("#problem span").textContent = error?.message ?? "";
  $("#problem").hidden = !error;
}

// For event handlers: whatever goes wrong is shown.
export const guarded = (action) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  complain(null);
  try {
    await action(event);
  } catch (error) {
    complain(error);
  }
};

let noticeTimer;
export function notify(text) {
  $("#notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("#notice").textContent = ""), 3000);
}

// Takes files from a button's file input, and from a drop on `zone`.
export function takeFiles(zone, button, input, action) {
  button.onclick = () => input.click();
  input.onchange = guarded(() => {
    const files = [...input.files];
    input.value = "";
    return files.length && action(files);
  });
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = guarded(({ dataTransfer }) => {
    zone.classList.remove("over");
    if (!dataTransfer.files.length) throw new Error("Drop picture files from your computer.");
    return action([...dataTransfer.files]);
  });
}

export function show(image, picture) {
  image.onload = () => URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(picture);
}
