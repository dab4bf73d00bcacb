// The calls to the server, and the token that they may need.

const lock = document.getElementById("lock");
const tokenField = document.getElementById("token");
let asking = null;

export async function welcome() {
  return (await call("chat/welcome")).json();
}

/** Yields {step}, {preview} and, at last, {answer} or {failure}. */
export async function* ask(threadId, text, files) {
  const body = { thread_id: threadId, text: text.toWellFormed(), files: await Promise.all(files.map(encoded)) };
  const response = await call("chat/messages", JSON.stringify(body));
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error("The connection was lost before the answer came. Ask again.");
    const lines = value.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop();
    for (const news of lines.filter(Boolean).map((line) => JSON.parse(line))) {
      yield news;
      if (news.answer || news.failure) return;
    }
  }
}

async function call(path, body) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = { "Content-Type": "application/json" };
    // A header holds bytes, so the token goes as its UTF-8.
    if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
    const response = await fetch(path, { method: body ? "POST" : "GET", headers, body }).catch(() => {
      throw new Error("The server cannot be reached. Check that threadquery serve is running.");
    });
    if (response.ok) return response;
    if (response.status !== 401) throw new Error(await problemIn(response));
    asking ??= askForToken(Boolean(token)).finally(() => (asking = null));
    await asking;
  }
}

async function problemIn(response) {
  if (response.status === 413) return "That is too large to send. Send less at once.";
  const { detail } = await response.json().catch(() => ({}));
  return detail ?? `The server answered with status ${response.status}. Try again.`;
}

async function askForToken(wasWrong) {
  document.getElementById("wrong-token").hidden = !wasWrong;
  lock.returnValue = tokenField.value = "";
  lock.showModal();
  await new Promise((resolve) => lock.addEventListener("close", resolve, { once: true }));
  if (!lock.returnValue) throw new Error("This server needs its token. Send a message to enter it.");
  sessionStorage.setItem("token", tokenField.value.trim());
  tokenField.value = "";
}

function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    // Without its own type, which could hold a comma.
    reader.readAsDataURL(new Blob([file]));
    reader.onload = () => resolve({ name: file.name, base64: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Attach it again.`));
  });
}
