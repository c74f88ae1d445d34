import { Store } from "../lib/store";

const key = "eddy.token";

/** The token lasts as long as the tab. Unlike a cookie, no other site can make the browser send it. */
export const session = new Store<{ token: string | null; notice?: string }>({
  token: sessionStorage.getItem(key),
});

export function signIn(token: string) {
  sessionStorage.setItem(key, token);
  session.set({ token });
}

export function signOut(notice?: string) {
  sessionStorage.removeItem(key);
  session.set({ token: null, notice });
}

/** Signs in with `#token=TOKEN`, and removes that from the address and the tab's history. */
export function takeTokenFromUrl() {
  const token = /^#token=(.*)/.exec(location.hash)?.[1];
  if (token === undefined) return;
  history.replaceState(null, "", location.pathname);
  signIn(token);
}
