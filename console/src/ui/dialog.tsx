import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../lib/use_action";
import { Button } from "./button";
import { Form } from "./form";
import { ErrorNotice } from "./states";

interface Props {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

/** The browser keeps the focus inside, closes it on Escape, and then gives the focus back. */
export function Dialog({ title, wide, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      class={wide ? "wide" : undefined}
      aria-labelledby={heading}
      // Unmounting closes it too, and by then another dialog may have taken its place.
      onClose={({ currentTarget }) => currentTarget.isConnected && onClose()}
      onKeyDown={(event) => event.stopPropagation()}
    >
      <div class="stack">
        <h2 id={heading}>{title}</h2>
        {children}
      </div>
    </dialog>
  );
}

/** Asks before an action. Cancel has the focus, so a stray Enter does no harm. */
export function Confirm(
  props: Props & { verb: string; danger?: boolean; action: () => Promise<unknown> },
) {
  const { run, busy, error } = useAction(() => props.action().then(props.onClose));
  return (
    <Dialog title={props.title} wide={props.wide} onClose={props.onClose}>
      <Form class="stack" onSubmit={run}>
        {props.children}
        <ErrorNotice error={error} />
        <footer class="row end">
          <Button autofocus onClick={props.onClose}>
            Cancel
          </Button>
          <Button type="submit" variant={props.danger ? "danger" : "primary"} busy={busy}>
            {props.verb}
          </Button>
        </footer>
      </Form>
    </Dialog>
  );
}
