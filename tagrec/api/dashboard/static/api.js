// Requests to tagrec. Paths are relative, so the page also works under a proxy's prefix.

const KEY = "tagrec-api-key";
const SILENCE_MS = 15_000;

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const keepKey = (key) => sessionStorage.setItem(KEY, key);
export const dropKey = () => sessionStorage.removeItem(KEY);

function authorization() {
  if (!hasKey()) return {};
  // A header holds bytes, and the server compares them with the key in UTF-8.
  const bytes = new TextEncoder().encode(sessionStorage.getItem(KEY));
  return { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

async function request(path, options) {
  const response = await fetch(path, { ...options, headers: { ...options.headers, ...authorization() } });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

export async function post(path, content, signal) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(path, { method: "POST", headers, body: JSON.stringify(content), signal });
  return response.json();
}

/** Yields server-sent events until the stream ends or falls silent. EventSource cannot send the key. */
export async function* events(path) {
  const connection = new AbortController();
  const watch = () => setTimeout(() => connection.abort(), SILENCE_MS);
  let watchdog = watch();
  try {
    const response = await request(path, { signal: connection.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = watch();
      const blocks = (unfinished + chunk.value).split("\n\n");
      unfinished = blocks.pop();
      for (const block of blocks) {
        const data = field(block, "data");
        if (data) yield { name: field(block, "event"), data: JSON.parse(data) };
      }
    }
  } finally {
    clearTimeout(watchdog);
    connection.abort();
  }
}

function field(block, name) {
  const line = block.split("\n").find((line) => line.startsWith(`${name}: `));
  return line?.slice(`${name}: `.length);
}
