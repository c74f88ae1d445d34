import { Copy, LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useAction } from "../lib/use_action";
import { toast } from "./toasts";

interface Props {
  children?: ComponentChildren;
  icon?: LucideIcon;
  /** The name of a button that has only an icon. */
  label?: string;
  title?: string;
  variant?: "primary" | "danger" | "quiet";
  type?: "submit";
  busy?: boolean;
  disabled?: boolean;
  autofocus?: boolean;
  onClick?: () => void;
}

export function Button({ children, icon: Icon, label, variant, type, busy, ...rest }: Props) {
  return (
    <button
      class={`button ${variant ?? ""} ${children ? "" : "square"}`}
      type={type ?? "button"}
      aria-label={label}
      aria-busy={busy}
      title={label}
      {...rest}
    >
      {busy ? <LoaderCircle class="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export async function copy(text: string) {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // Plain HTTP to another machine has no clipboard API.
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", fill);
  // eslint-disable-next-line @typescript-eslint/no-deprecated
  const copied = document.execCommand("copy");
  removeEventListener("copy", fill);
  if (!copied) throw new Error("The browser does not allow copying.");
}

export function CopyButton({ text, what }: { text: string; what: string }) {
  const { run } = useAction(() =>
    copy(text).then(
      () => toast(`Copied the ${what}`),
      () => toast("The browser does not allow copying", "bad"),
    ),
  );
  return <Button icon={Copy} label={`Copy the ${what}`} variant="quiet" onClick={run} />;
}
