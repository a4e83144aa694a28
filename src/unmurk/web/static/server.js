// Talk to the server. While it is out of reach, calls wait for it. A failure is a Refusal, whose message can be shown.

const TRIES = 4;
const PAUSE_MS = 700;
const PROBE_MS = 5000;
const NOT_THE_SERVERS_WORD = [401, 403, 502, 504]; // Its guard's, or a proxy's.

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** Fires "change" when the server goes out of reach, and when it is back. */
class Connection extends EventTarget {
  problem = "";
  /** @type {Promise<boolean> | null} */
  #checking = null;

  /** Resolves once the server answers, to whether it had been out of reach. */
  restored() {
    this.#checking ??= this.#check().finally(() => {
      this.#checking = null;
    });
    return this.#checking;
  }

  async #check() {
    for (let wasDown = false; ; wasDown = true) {
      const problem = await probe();
      if (problem !== this.problem) {
        this.problem = problem;
        this.dispatchEvent(new Event("change"));
      }
      if (!problem) return wasDown;
      await sleep(PAUSE_MS);
    }
  }
}

export const connection = new Connection();

/** @typedef {{status: number, headers: Headers, body: Blob}} Answer */
/** @typedef {{signal?: AbortSignal, timeout?: number}} Patience */

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body] A form, a file, or what is to be sent as JSON.
 * @param {Patience} [patience]
 * @returns {Promise<Answer>}
 */
export async function call(method, path, body, patience = {}) {
  for (let tries = 1; ; tries++) {
    const answer = await send(method, path, body, patience);
    patience.signal?.throwIfAborted();
    if (!answer || NOT_THE_SERVERS_WORD.includes(answer.status)) {
      if (await connection.restored()) tries = 0;
      else if (tries >= TRIES) throw new Refusal("the connection to the server keeps breaking");
      else await sleep(PAUSE_MS);
    } else if (answer.status === 503 && tries < TRIES) {
      await sleep(1000 * Number(answer.headers.get("Retry-After")) || PAUSE_MS);
    } else if (answer.status >= 400) {
      throw new Refusal(await reasonIn(answer), answer.status);
    } else {
      return answer;
    }
  }
}

/**
 * `call`, for an answer in JSON.
 * @param {Parameters<typeof call>} request
 */
export async function ask(...request) {
  return JSON.parse(await (await call(...request)).body.text());
}

/** @param {unknown} error */
export const isGone = (error) => error instanceof Refusal && error.status === 404;

/** @param {unknown} error */
export const reasonFor = (error) => (error instanceof Error ? error.message : String(error));

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/**
 * Returns a function that runs async tasks in turn, `width` at a time.
 * @param {number} width
 * @returns {<T>(task: () => Promise<T>) => Promise<T>}
 */
export function queue(width) {
  /** @type {((value?: unknown) => void)[]} */
  const waiting = [];
  let running = 0;
  return async (task) => {
    if (running === width) await new Promise((start) => waiting.push(start));
    else running++;
    try {
      return await task();
    } finally {
      if (waiting.length) waiting.shift()?.();
      else running--;
    }
  };
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} body
 * @param {Patience} patience
 * @returns {Promise<Answer | null>} Null if no whole answer came.
 */
async function send(method, path, body, { signal, timeout }) {
  const content =
    body instanceof FormData || body instanceof Blob
      ? { body }
      : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const signals = [signal ?? [], timeout ? AbortSignal.timeout(timeout) : []].flat();
  const request = { method, ...content, signal: AbortSignal.any(signals) };
  try {
    const response = await fetch(path, request);
    return { status: response.status, headers: response.headers, body: await response.blob() };
  } catch {
    return null;
  }
}

/** Why the server cannot be used, or nothing if it can. */
async function probe() {
  const answer = await send("POST", "uploads/status", [], { timeout: PROBE_MS });
  if (answer?.status === 200) return "";
  if (answer?.status === 401) return "the server has a new token; open the address that it printed, in another tab";
  if (answer?.status === 403) return reasonIn(answer);
  return "the server is out of reach; is unmurk serve still running? The page goes on when it is back";
}

/**
 * @param {Answer} answer
 * @returns {Promise<string>}
 */
async function reasonIn({ status, headers, body }) {
  const isOwn = headers.get("Content-Type") === "application/json";
  return isOwn ? JSON.parse(await body.text()).detail : `the server answered with status ${status}`;
}
