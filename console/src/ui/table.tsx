import { ChevronLeft, ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { count } from "../lib/format";
import { Button } from "./button";

export interface Column<T> {
  title: ComponentChildren;
  cell: (row: T) => ComponentChildren;
  /** In pixels. Columns without a width share the rest. */
  width?: number;
  class?: string;
}

interface Props<T> {
  label: string;
  columns: Column<T>[];
  rows: T[];
  keyOf: (row: T) => unknown;
  selected?: unknown;
  onSelect?: (row: T) => void;
}

/** With `onSelect`, the rows are one tab stop. The arrow keys move in it, and Enter selects. */
export function Table<T>({ label, columns, rows, keyOf, selected, onSelect }: Props<T>) {
  const tabStop = rows.find((row) => keyOf(row) === selected) ?? rows[0];

  const onKey = (event: KeyboardEvent, row: T) => {
    const element = event.currentTarget as HTMLElement;
    if (event.target !== element) return;
    const next = {
      ArrowUp: element.previousElementSibling,
      ArrowDown: element.nextElementSibling,
      Home: element.parentElement?.firstElementChild,
      End: element.parentElement?.lastElementChild,
    }[event.key];
    if (next instanceof HTMLElement) next.focus();
    else if (event.key === "Enter" || event.key === " ") onSelect?.(row);
    else return;
    event.preventDefault();
  };

  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {columns.map((column, index) => (
            <th key={index} scope="col" class={column.class} style={{ width: column.width }}>
              {column.title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr
            key={keyOf(row)}
            {...(onSelect && {
              tabIndex: row === tabStop ? 0 : -1,
              "aria-current": keyOf(row) === selected,
              onClick: () => onSelect(row),
              onKeyDown: (event: KeyboardEvent) => onKey(event, row),
            })}
          >
            {columns.map((column, index) => (
              <td key={index} class={column.class}>
                {column.cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Pager(props: {
  page: number;
  size: number;
  total: number;
  onChange: (page: number) => void;
}) {
  const { page, size, total, onChange } = props;
  if (total <= size && page === 0) return null;
  const last = Math.min(total, (page + 1) * size);
  return (
    <footer class="bar pager">
      <span class="muted">
        {count(page * size + 1)}–{count(last)} of {count(total)}
      </span>
      <span class="row end">
        <Button
          icon={ChevronLeft}
          label="Previous page"
          disabled={page === 0}
          onClick={() => onChange(page - 1)}
        />
        <Button
          icon={ChevronRight}
          label="Next page"
          disabled={last >= total}
          onClick={() => onChange(page + 1)}
        />
      </span>
    </footer>
  );
}

/** Renders one page of the rows, so that their number does not matter. */
export function PagedTable<T>({ size, rows, ...table }: Props<T> & { size: number }) {
  const [wanted, setPage] = useState(0);
  const page = Math.max(0, Math.min(wanted, Math.ceil(rows.length / size) - 1));
  return (
    <>
      <div class="scroll">
        <Table {...table} rows={rows.slice(page * size, (page + 1) * size)} />
      </div>
      <Pager page={page} size={size} total={rows.length} onChange={setPage} />
    </>
  );
}
