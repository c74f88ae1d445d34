import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { RequestRecord } from "../api/types";
import { clock, dateTime, duration, none } from "../lib/format";
import { type Column, Table } from "../ui/table";
import { RequestDetail } from "./detail";
import { failureOf, Outcome, routeOf, targetOf } from "./summary";

interface Props {
  records: RequestRecord[];
  selected?: RequestRecord;
  onSelect: (record: RequestRecord) => void;
  onHover?: (inside: boolean) => void;
  onFocus?: () => void;
  withDate?: boolean;
  withPipeline?: boolean;
}

export function RequestList(props: Props) {
  const { records, selected, onSelect, onHover, onFocus, withDate, withPipeline } = props;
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
    !selected &&
      records.some(routeOf) && { title: "Route", width: 170, class: "muted", cell: routeOf },
    !selected && { title: "Failure", class: "bad toned", cell: failureOf },
    !selected && { title: "Client", width: 130, class: "muted", cell: (one) => one.client_ip },
    { title: "Duration", width: 84, class: "number", cell: (one) => duration(one.duration_ms) },
  ];
  return (
    <div
      class="scroll"
      onPointerEnter={() => onHover?.(true)}
      onPointerLeave={() => onHover?.(false)}
      onFocusIn={onFocus}
    >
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
  const { selected, pipeline, children } = props;
  const panes = useRef<HTMLDivElement>(null);
  const onClose = () => {
    panes.current?.querySelector<HTMLElement>('tr[aria-current="true"]')?.focus();
    props.onClose();
  };
  return (
    <div ref={panes} class="panes" onKeyDown={(event) => event.key === "Escape" && onClose()}>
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
