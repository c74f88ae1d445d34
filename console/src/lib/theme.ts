import { Store } from "./store";

const key = "eddy.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const ofSystem = () => (prefersDark.matches ? "dark" : "light");

function apply() {
  const chosen = localStorage.getItem(key) ?? ofSystem();
  document.documentElement.style.colorScheme = chosen;
  return chosen;
}

export const theme = new Store(apply());
prefersDark.addEventListener("change", () => theme.set(apply()));

/** Choosing the system's own theme goes back to following the system. */
export function toggleTheme() {
  const other = theme.value === "dark" ? "light" : "dark";
  if (other === ofSystem()) localStorage.removeItem(key);
  else localStorage.setItem(key, other);
  theme.set(apply());
}
