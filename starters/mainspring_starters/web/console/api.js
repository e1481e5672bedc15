// The HTTP API. Paths are relative, so the console also works under a prefix.

const TOKEN = `mainspring.token ${location.pathname}`;

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);
export const dropToken = () => sessionStorage.removeItem(TOKEN);

/** A long integer, such as an account number, keeps its digits. */
const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source
      ? JSON.rawJSON(context.source)
      : value,
  );

const failure = (problem) => Object.assign(new Error(problem.detail), { status: problem.status });

async function request(method, path, { body, accept = "application/json", signal } = {}) {
  const headers = { Accept: accept };
  if (body) headers["Content-Type"] = "application/json";
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem(TOKEN)}`;
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw failure({ detail: `The server answered ${response.status}.`, ...problem, status: response.status });
}

export const get = async (path) => parse(await (await request("GET", path)).text());
export const post = async (path, body) => parse(await (await request("POST", path, { body })).text());
export const remove = (path) => request("DELETE", path);

/** A run's events. It ends with `run_finished`, or throws. */
export async function* events(path, body, signal) {
  const response = await request("POST", path, { body, signal, accept: "text/event-stream" });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  let finished = false;
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((each) => each.startsWith("data: "))) {
      const event = parse(line.slice(6));
      if (event.type === "error") throw failure(event);
      finished = event.type === "run_finished";
      yield event;
    }
  }
  if (!finished) throw new Error("The connection closed before the run ended.");
}
