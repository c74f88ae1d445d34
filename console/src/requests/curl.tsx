import { Copy } from "lucide-preact";
import { useCallback } from "preact/hooks";
import { call } from "../api/client";
import type { RequestRecord } from "../api/types";
import { useAction } from "../lib/use_action";
import { useQuery } from "../lib/use_query";
import { Button, copy } from "../ui/button";
import { Code } from "../ui/code";
import { Dialog } from "../ui/dialog";
import { ErrorNotice, Loaded, Notice } from "../ui/states";
import { toast } from "../ui/toasts";

/** Shows the command before copying it, because a stranger wrote the request. */
export function CopyAsCurl({ record, onClose }: { record: RequestRecord; onClose: () => void }) {
  const load = useCallback(
    (signal: AbortSignal) =>
      call<{ command: string; missing: string[] }>("POST", "requests/curl", {
        body: { record },
        signal,
      }),
    [record],
  );
  const curl = useQuery(load);
  const copying = useAction(async () => {
    if (!curl.data) return;
    await copy(curl.data.command);
    toast("Copied the command");
    onClose();
  });
  return (
    <Dialog wide title="Copy as curl" onClose={onClose}>
      <Loaded query={curl}>
        {({ command, missing }) => (
          <>
            <Code text={command} />
            {missing.length > 0 && (
              <Notice tone="warn">Fill in what was masked or cut: {missing.join(", ")}</Notice>
            )}
          </>
        )}
      </Loaded>
      <ErrorNotice error={copying.error} />
      <footer class="row end">
        <Button onClick={onClose}>Close</Button>
        <Button autofocus variant="primary" icon={Copy} onClick={copying.run}>
          Copy
        </Button>
      </footer>
    </Dialog>
  );
}
