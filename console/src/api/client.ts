import { parseExactly } from "../lib/json";
import { type Parameters, queryString } from "../lib/router";
import { session, signOut } from "./session";

export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 if there was no response. */
    readonly status: number,
    readonly reply?: unknown,
  ) {
    super(message);
  }
}

interface Options {
  query?: Parameters;
  /** A string is sent as it is, and anything else as JSON. */
  body?: string | object;
  headers?: [string, string][];
  signal?: AbortSignal;
}

async function send(token: string, method: string, path: string, options: Options) {
  const { query = {}, body, signal } = options;
  const headers = new Headers(options.headers);
  headers.set("Authorization", `Bearer ${token}`);
  if (typeof body === "object") headers.set("Content-Type", "application/json");

  let response, text;
  try {
    // The URL is relative, so the console also works under a path of another proxy.
    response = await fetch(`v1/${path}${queryString(query)}`, {
      method,
      headers,
      body: typeof body === "object" ? JSON.stringify(body) : body,
      signal,
      redirect: "error",
    });
    text = await response.text();
  } catch {
    throw new ApiError("eddy does not answer. Check that it is running.", 0);
  }

  const isJson = response.headers.get("Content-Type")?.includes("json");
  const reply = isJson ? parseExactly(text) : undefined;
  if (response.ok && isJson) return reply;
  const detail = (reply as { detail?: string } | undefined)?.detail;
  throw new ApiError(detail ?? `The server answered ${response.status}.`, response.status, reply);
}

const isUnauthorized = (error: unknown) => error instanceof ApiError && error.status === 401;

/** Calls the admin API. `path` is the part after `/v1/`. */
export async function call<T>(method: string, path: string, options: Options = {}): Promise<T> {
  const { token } = session.value;
  try {
    return (await send(token ?? "", method, path, options)) as T;
  } catch (error) {
    if (isUnauthorized(error) && token === session.value.token) {
      signOut("eddy does not accept that token. Sign in again.");
    }
    throw error;
  }
}

export async function checkToken(token: string) {
  const wrong = new Error("That is not this server's token.");
  // A header cannot hold other characters.
  if (!/^[ -~]+$/.test(token)) throw wrong;
  try {
    await send(token, "GET", "server", {});
  } catch (error) {
    throw isUnauthorized(error) ? wrong : error;
  }
}

export const pipelinePath = (name: string, rest = "") =>
  `pipelines/${encodeURIComponent(name)}${rest}`;
