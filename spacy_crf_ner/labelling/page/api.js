// Requests to the server. It counts offsets in code points, and JavaScript's strings count UTF-16
// units. They are converted here, so the rest of the page sees only UTF-16.

const TIMEOUT_MS = 20_000;

export class ApiError extends Error {
  /** `stored` is the passage as another tab has answered it. */
  constructor(message, stored = null) {
    super(message);
    this.stored = stored;
  }
}

async function request(path, options = {}) {
  let response;
  try {
    response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
  } catch {
    throw new ApiError("The server does not answer. Is the label command still running?");
  }
  if (response.status === 403) {
    throw new ApiError("The command was started again. Open the new address that it printed.");
  }
  const reply = await response.json().catch(() => ({
    error: `The server failed with status ${response.status}.`,
  }));
  reply.passage &&= inUtf16(reply.passage);
  if (!response.ok || reply.error) throw new ApiError(reply.error, reply.passage);
  return reply;
}

const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

const post = (path, body = {}) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

export const getState = () => get("state");
export const getPassage = (key) => get("passage", key ? { key } : {});
export const addLabel = (name) => post("label", { name });
export const stop = () => post("stop");

export async function search(query) {
  const reply = await get("search", query);
  return { ...reply, results: reply.results.map(inUtf16) };
}

export function saveAnswer({ key, text, revision }, answer, spans, labels) {
  const codePoints = (offset) => [...text.slice(0, offset)].length;
  const converted = spans.map(({ start, end, label }) => ({
    start: codePoints(start),
    end: codePoints(end),
    label,
  }));
  return post("answer", { key, revision, answer, spans: converted, labels });
}

function inUtf16(passage) {
  const offsets = [0];
  for (const character of passage.text) offsets.push(offsets.at(-1) + character.length);
  const range = ([start, end]) => ({ start: offsets[start], end: offsets[end] });
  const spans = (list) => list.map((span) => ({ ...span, ...range([span.start, span.end]) }));
  return {
    ...passage,
    spans: spans(passage.spans),
    words: passage.words?.map(range),
    match: passage.match && range(passage.match),
    proposals: (passage.proposals ?? []).map(({ remove, add }) => ({
      remove: spans(remove),
      add: spans(add),
    })),
  };
}
