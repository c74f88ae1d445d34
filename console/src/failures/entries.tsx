import { RotateCw, Trash2 } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import type { Entry, FailureGroup } from "../api/types";
import { count, dateTime } from "../lib/format";
import { useGet } from "../lib/use_query";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Loaded, Notice } from "../ui/states";
import { type Column, Pager, Table } from "../ui/table";
import { BulkAction, type Verb } from "./bulk_action";
import { EntryDialog } from "./entry";
import { StateBadge, states } from "./states";

const pageSize = 50;

export function Entries({ group, onChanged }: { group: FailureGroup; onChanged: () => void }) {
  const [cursors, setCursors] = useState<string[]>([]);
  const [checked, setChecked] = useState<string[]>([]);
  const [verb, setVerb] = useState<Verb>();
  const [opened, setOpened] = useState<string>();
  const page = useGet<{ total: number; next: string | null; entries: Entry[] }>(
    "failures/entries",
    { group: group.id, limit: pageSize, cursor: cursors.at(-1) },
    { keep: true },
  );
  const { reload } = page;
  useEffect(reload, [reload, group.count]);

  const ids = page.data?.entries.map(({ id }) => id) ?? [];
  const allChecked = ids.length > 0 && ids.every((id) => checked.includes(id));
  const check = (some: string[], on: boolean) =>
    setChecked([...checked.filter((id) => !some.includes(id)), ...(on ? some : [])]);
  const checkbox = (label: string, some: string[], on: boolean) => (
    <input
      type="checkbox"
      aria-label={label}
      checked={on}
      onClick={(event) => event.stopPropagation()}
      onChange={() => check(some, !on)}
    />
  );
  const columns: Column<Entry>[] = [
    {
      title: checkbox("Select this page", ids, allChecked),
      width: 40,
      cell: ({ id }) => checkbox(`Select ${id}`, [id], checked.includes(id)),
    },
    { title: "Entry", width: 124, class: "mono", cell: ({ id }) => id },
    { title: "Stored", width: 160, class: "muted", cell: (entry) => dateTime(entry.stored_at) },
    { title: "Error", cell: ({ error }) => error },
    { title: "Attempts", width: 76, class: "number", cell: ({ attempts }) => count(attempts) },
  ];
  const scope = checked.length > 0 ? `${count(checked.length)} selected` : "all";

  return (
    <Card
      title="Entries"
      detail={<StateBadge state={group.state} />}
      actions={
        <>
          <Button icon={RotateCw} onClick={() => setVerb("retry")}>
            Retry {scope}
          </Button>
          <Button icon={Trash2} onClick={() => setVerb("drop")}>
            Drop {scope}
          </Button>
        </>
      }
    >
      {group.cause && <Notice tone={states[group.state].tone}>{group.cause}</Notice>}
      <Loaded query={page}>
        {({ entries, total, next }) => (
          <>
            <div class="scroll">
              <Table
                label="Entries"
                columns={columns}
                rows={entries}
                keyOf={({ id }) => id}
                onSelect={({ id }) => setOpened(id)}
              />
            </div>
            <Pager
              page={cursors.length}
              size={pageSize}
              total={total}
              onChange={(wanted) => {
                if (wanted < cursors.length) setCursors(cursors.slice(0, wanted));
                else if (next && !page.stale) setCursors([...cursors, next]);
              }}
            />
          </>
        )}
      </Loaded>
      {opened && <EntryDialog id={opened} onClose={() => setOpened(undefined)} />}
      {verb && (
        <BulkAction
          verb={verb}
          group={group}
          ids={checked}
          onClose={() => setVerb(undefined)}
          onDone={() => {
            setChecked([]);
            setCursors([]);
            reload();
            onChanged();
          }}
        />
      )}
    </Card>
  );
}
