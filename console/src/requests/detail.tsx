import { RotateCw, SquareTerminal, X } from "lucide-preact";
import { useState } from "preact/hooks";
import type { RequestRecord } from "../api/types";
import { dateTime, duration } from "../lib/format";
import { Button } from "../ui/button";
import { Facts } from "../ui/code";
import { Notice } from "../ui/states";
import { Tabs } from "../ui/tabs";
import { CopyAsCurl } from "./curl";
import { Message } from "./message";
import { SendAgain } from "./send_again";
import { Stages } from "./stages";
import { Outcome, routeOf, targetOf } from "./summary";

const tabs = [
  ["stages", "Stages"],
  ["request", "Request"],
  ["response", "Response"],
  ["details", "Details"],
] as const;

interface Props {
  record: RequestRecord;
  pipeline?: string;
  onClose: () => void;
}

export function RequestDetail({ record, pipeline, onClose }: Props) {
  const { request, response, steps } = record;
  const [tab, setTab] = useState<(typeof tabs)[number][0]>(steps ? "stages" : "request");
  const [dialog, setDialog] = useState<"curl" | "send">();
  const closeDialog = () => setDialog(undefined);

  return (
    <section class="card request" aria-label="Request">
      <header class="bar">
        <Outcome record={record} />
        <h2 class="mono clip" title={targetOf(record)}>
          {request.method} {targetOf(record)}
        </h2>
        <span class="row end">
          {request.method && (
            <>
              <Button icon={SquareTerminal} onClick={() => setDialog("curl")}>
                Copy as curl
              </Button>
              <Button icon={RotateCw} onClick={() => setDialog("send")}>
                Send again
              </Button>
            </>
          )}
          <Button icon={X} label="Close" variant="quiet" onClick={onClose} />
        </span>
      </header>
      <Failure record={record} />
      <Tabs label="Part" tabs={tabs} current={tab} onChange={setTab} />
      <div class="scroll padded stack" role="tabpanel">
        {tab === "stages" && <Stages record={record} />}
        {tab === "request" && <Message message={request} metadata={record.metadata} />}
        {tab === "response" &&
          (response ? <Message message={response} /> : <p class="muted">There was no response.</p>)}
        {tab === "details" && <Details record={record} />}
      </div>
      {dialog === "curl" && <CopyAsCurl record={record} onClose={closeDialog} />}
      {dialog === "send" && <SendAgain record={record} pipeline={pipeline} onClose={closeDialog} />}
    </section>
  );
}

function Failure({ record: { failure, error } }: { record: RequestRecord }) {
  if (!failure) return error ? <Notice tone="bad">{error}</Notice> : null;
  const origin = failure.label || failure.path;
  return (
    <Notice tone="bad">
      {origin && <strong>The failure began in {origin}: </strong>}
      {failure.error}
    </Notice>
  );
}

function Details({ record }: { record: RequestRecord }) {
  return (
    <Facts
      pairs={[
        ["Request ID", <code>{record.id}</code>],
        ["Trace ID", record.trace_id && <code>{record.trace_id}</code>],
        ["Target", <code>{targetOf(record)}</code>],
        ["Time", dateTime(record.time)],
        ["Duration", duration(record.duration_ms)],
        ["Client", record.client_ip],
        ["Protocol", record.request.protocol],
        ["Pipeline", record.pipeline],
        ["Route", routeOf(record)],
        ["Masked", record.redacted?.join(", ") || null],
      ]}
    />
  );
}
