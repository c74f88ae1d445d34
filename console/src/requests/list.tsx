import type { ComponentChildren } from "preact";
import type { RequestRecord } from "../api/types";
import { clock, dateTime, duration, none } from "../lib/format";
import { type Column, Table } from "../ui/table";
import { RequestDetail } from "./detail";
import { failureOf, Outcome, targetOf } from "./summary";

interface Props {
  records: RequestRecord[];
  selected?: RequestRecord;
  onSelect: (record: RequestRecord) => void;
  withDate?: boolean;
  withPipeline?: boolean;
}

export function RequestList({ records, selected, onSelect, withDate, withPipeline }: Props) {
  const columns: (Column<RequestRecord> | false | undefined)[] = [
    {
      title: "Time",
      width: withDate ? 168 : 84,
      class: "muted",
      cell: ({ time }) => (withDate ? dateTime(time) : clock(time)),
    },
    { title: "Status", width: 66, cell: (record) => <Outcome record={record} /> },
    { title: "Method", width: 68, class: "mono", cell: ({ request }) => request.method ?? none },
    { title: "Path", class: "mono", cell: targetOf },
    !selected && withPipeline && { title: "Pipeline", width: 140, cell: (one) => one.pipeline },
    !selected && { title: "Failure", class: "bad toned", cell: failureOf },
    !selected && { title: "Client", width: 130, class: "muted", cell: (one) => one.client_ip },
    { title: "Duration", width: 84, class: "number", cell: (one) => duration(one.duration_ms) },
  ];
  return (
    <div class="scroll">
      <Table
        label="Requests"
        columns={columns.filter((column) => !!column)}
        rows={records}
        keyOf={(record) => record}
        selected={selected}
        onSelect={onSelect}
      />
    </div>
  );
}

/** A list, and beside it the selected request. Escape closes that. */
export function RequestPanes(props: {
  selected?: RequestRecord;
  pipeline?: string;
  onClose: () => void;
  children: ComponentChildren;
}) {
  const { selected, pipeline, onClose, children } = props;
  return (
    <div class="panes" onKeyDown={(event) => event.key === "Escape" && onClose()}>
      {children}
      {selected && (
        <RequestDetail
          record={selected}
          pipeline={selected.pipeline ?? pipeline}
          onClose={onClose}
        />
      )}
    </div>
  );
}
