import { CircleAlert, CircleCheck } from "lucide-preact";
import { Store, useStore } from "../lib/store";

const shown = new Store<{ text: string; tone: "good" | "bad" }[]>([]);

export function toast(text: string, tone: "good" | "bad" = "good") {
  const added = { text, tone };
  shown.set([...shown.value.slice(-2), added]);
  setTimeout(() => shown.set(shown.value.filter((one) => one !== added)), 5000);
}

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {useStore(shown).map((one) => (
        <div key={one} class={`toast ${one.tone}`}>
          {one.tone === "good" ? <CircleCheck /> : <CircleAlert />}
          {one.text}
        </div>
      ))}
    </div>
  );
}
