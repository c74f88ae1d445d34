import type { EntryContents } from "../api/types";
import { count, dateTime } from "../lib/format";
import { useGet } from "../lib/use_query";
import { Button } from "../ui/button";
import { BodyView, Facts, Fields } from "../ui/code";
import { Dialog } from "../ui/dialog";
import { Loaded, Notice } from "../ui/states";
import { StateBadge } from "./states";

/** An entry can hold a batch of thousands. */
const mostMessages = 20;

export function EntryDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const entry = useGet<EntryContents>(`failures/entries/${encodeURIComponent(id)}`);
  return (
    <Dialog wide title={`Entry ${id}`} onClose={onClose}>
      <Loaded query={entry}>{(data) => <Contents entry={data} />}</Loaded>
      <footer class="row end">
        <Button onClick={onClose}>Close</Button>
      </footer>
    </Dialog>
  );
}

function Contents({ entry }: { entry: EntryContents }) {
  const { messages = [] } = entry;
  return (
    <>
      {entry.error && <Notice tone="bad">{entry.error}</Notice>}
      {entry.damaged && <Notice tone="warn">This entry is damaged, and cannot be read.</Notice>}
      <Facts
        pairs={[
          ["State", <StateBadge state={entry.state} />],
          ["Component", <code>{entry.component}</code>],
          ["Stored", dateTime(entry.stored_at)],
          ["Attempts", entry.attempts],
          ["Next try", entry.next_try && dateTime(entry.next_try)],
        ]}
      />
      {messages.slice(0, mostMessages).map((message, index) => (
        <section key={index} class="stack tight">
          <header class="row">
            <h3>Message {messages.length > 1 && index + 1}</h3>
            <code class="muted">{message.request_id}</code>
          </header>
          <BodyView
            body={message.body ?? message.body_base64 ?? null}
            body_encoding={message.body_base64 ? "base64" : null}
            body_truncated={message.truncated}
          />
          <details>
            <summary>Metadata</summary>
            <Fields of={message.metadata} />
          </details>
        </section>
      ))}
      {messages.length > mostMessages && (
        <p class="muted">
          <code>eddy journal show {entry.id}</code> prints all {count(messages.length)} messages.
        </p>
      )}
    </>
  );
}
