import { useState } from "preact/hooks";
import { ApiError, call } from "../api/client";
import type { RequestRecord, SentAgain } from "../api/types";
import { duration } from "../lib/format";
import { parseHeaderLines } from "../lib/header_lines";
import { useAction } from "../lib/use_action";
import { StatusBadge } from "../ui/badge";
import { Button } from "../ui/button";
import { Dialog } from "../ui/dialog";
import { Field, Form, TextInput } from "../ui/form";
import { ErrorNotice } from "../ui/states";
import { Message } from "./message";
import { targetOf } from "./summary";

interface Props {
  record: RequestRecord;
  pipeline?: string;
  onClose: () => void;
}

export function SendAgain({ record, pipeline, onClose }: Props) {
  const [lines, setLines] = useState("");
  const [incomplete, setIncomplete] = useState(false);
  const [response, setResponse] = useState<SentAgain>();
  const send = useAction(async () => {
    const headers = Object.fromEntries(parseHeaderLines(lines));
    const body = { record, pipeline, headers, incomplete };
    setResponse(await call<SentAgain>("POST", "requests/send", { body }));
  });
  const refusal = send.error instanceof ApiError ? send.error.reply : undefined;
  const missing = (refusal as { missing?: string[] } | undefined)?.missing;

  if (response) {
    return (
      <Dialog key="response" wide title="Response" onClose={onClose}>
        <p class="row">
          <StatusBadge status={response.status} /> in {duration(response.duration_ms)}
        </p>
        <Message message={{ ...response, body_truncated: response.truncated }} />
        <footer class="row end">
          <Button autofocus onClick={onClose}>
            Close
          </Button>
        </footer>
      </Dialog>
    );
  }
  return (
    <Dialog title="Send this request again?" onClose={onClose}>
      <Form class="stack" onSubmit={send.run}>
        <p>
          <code>
            {record.request.method} {targetOf(record)}
          </code>{" "}
          goes through this eddy again, and has all its effects a second time.
        </p>
        <Field
          label="Headers to set"
          hint="eddy cannot restore a masked credential, so give it here."
        >
          <TextInput
            rows={2}
            placeholder="Authorization: Bearer …"
            value={lines}
            onInput={setLines}
          />
        </Field>
        <ErrorNotice error={send.error} />
        {(missing ?? incomplete) && (
          <label class="row">
            <input
              type="checkbox"
              checked={incomplete}
              onChange={() => setIncomplete(!incomplete)}
            />
            Send it although it is not what the caller sent
          </label>
        )}
        <footer class="row end">
          <Button autofocus onClick={onClose}>
            Cancel
          </Button>
          <Button type="submit" variant="primary" busy={send.busy}>
            Send
          </Button>
        </footer>
      </Form>
    </Dialog>
  );
}
