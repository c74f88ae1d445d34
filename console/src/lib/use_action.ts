import { useRef, useState } from "preact/hooks";

/** Something that the user starts. It does not start again while it runs. */
export function useAction(action: () => Promise<unknown>) {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const running = useRef(false);
  const run = () => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    action()
      .then(() => setState({ busy: false }))
      .catch((error: unknown) => setState({ busy: false, error: error as Error }))
      .finally(() => (running.current = false));
  };
  return { ...state, run };
}
