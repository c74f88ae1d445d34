import { takeTokenFromUrl } from "../api/session";
import { Store, useStore } from "./store";

export type Parameters = Record<string, string | number | null | undefined>;

/** Leaves out the parameters that are empty. */
export function queryString(parameters: Parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    (value ?? "") === "" ? [] : `${name}=${encodeURIComponent(String(value))}`,
  );
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

export const href = (screen: string, parameters: Parameters = {}) =>
  `#/${screen}${queryString(parameters)}`;

function read() {
  takeTokenFromUrl();
  const [, screen = "", query] = /^#\/(\w*)(.*)/.exec(location.hash) ?? [];
  const parameters: Partial<Record<string, string>> = Object.fromEntries(
    new URLSearchParams(query),
  );
  return { screen, parameters };
}

/** The screen and its parameters. They are in the fragment, so a view can be linked to. */
export const place = new Store(read());
addEventListener("hashchange", () => place.set(read()));

export const useParameters = () => useStore(place).parameters;

/** Changes some of the current screen's parameters. */
export function navigate(changes: Parameters) {
  const { screen, parameters } = place.value;
  location.hash = href(screen, { ...parameters, ...changes });
  place.set(read());
}
