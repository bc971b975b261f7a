// Calls to the server. Addresses are relative, so that the page also works under a proxy's prefix.

export class Refusal extends Error {
  constructor(message, status) {
    super(message.replace(/^./, (letter) => letter.toUpperCase()));
    this.status = status;
  }
}

let key = sessionStorage.getItem("key") ?? "";

export function setKey(value) {
  // A header cannot carry other characters, so no key has them.
  key = value.trim().replace(/[^!-~]/g, "?");
  sessionStorage.setItem("key", key);
}

// Returns a response that went well, or throws with the server's own words.
export async function call(path, { headers = {}, ...options } = {}) {
  if (key) headers.Authorization = `Bearer ${key}`;
  const response = await fetch(`v1/${path}`, { headers, ...options });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Refusal(body?.error?.message ?? `the server answered ${response.status}`, response.status);
}

// A browser lets a WebSocket carry the key only as a subprotocol, which takes few characters.
export function openSocket(path) {
  const escaped = key.replace(/[^\w.-]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
  const address = new URL(`v1/${path}`, location.href).href.replace(/^http/, "ws");
  return new WebSocket(address, key ? ["realtime", `openai-insecure-api-key.${escaped}`] : ["realtime"]);
}

export async function* chunksOf(stream) {
  const reader = stream.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
}

export async function* eventsOf(response) {
  let rest = "";
  for await (const text of chunksOf(response.body.pipeThrough(new TextDecoderStream()))) {
    const messages = (rest + text).split("\n\n");
    rest = messages.pop();
    for (const message of messages) {
      if (message.startsWith(":")) continue; // A comment, which only keeps the connection open.
      const data = message.slice("data: ".length);
      if (data === "[DONE]") return;
      const event = JSON.parse(data);
      if (event.error) throw new Refusal(event.error.message);
      yield event;
    }
  }
  throw new Refusal("the connection ended early");
}

export function explain(error) {
  return error instanceof Refusal ? error.message : `The server could not be reached (${error.message})`;
}

// Points a link or a media element at `content`, and frees what it held before.
export function attach(element, attribute, content) {
  URL.revokeObjectURL(element[attribute]);
  element[attribute] = URL.createObjectURL(content);
}
