import { History, Undo2 } from "lucide-preact";
import { useCallback, useState } from "preact/hooks";
import { call, pipelinePath } from "../api/client";
import type { Version } from "../api/types";
import { dateTime } from "../lib/format";
import { useGet, useQuery } from "../lib/use_query";
import { Badge } from "../ui/badge";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Confirm } from "../ui/dialog";
import { Difference } from "../ui/editor";
import { Select } from "../ui/form";
import { Empty, Loaded } from "../ui/states";
import { type Column, PagedTable } from "../ui/table";
import { toast } from "../ui/toasts";

export async function versionText(name: string, version: number, signal: AbortSignal) {
  const path = pipelinePath(name, `/versions/${version}`);
  return (await call<{ text: string }>("GET", path, { signal })).text;
}

const columns: Column<Version>[] = [
  {
    title: "Version",
    cell: ({ version, published }) => (
      <span class="row">
        <strong>v{version}</strong> {published && <Badge tone="good">Published</Badge>}
      </span>
    ),
  },
  { title: "Created", width: 172, class: "muted", cell: (one) => dateTime(one.created_at) },
];

export function Versions({ name, onChanged }: { name: string; onChanged: () => void }) {
  const listed = useGet<{ versions: Version[] }>(
    pipelinePath(name, "/versions"),
    {},
    { every: 5000 },
  );
  const [chosen, setChosen] = useState<number>();
  return (
    <Loaded query={listed}>
      {({ versions }) => {
        const shown = versions.find(({ version }) => version === chosen) ?? versions[0];
        if (!shown) {
          return (
            <div class="card">
              <Empty icon={History} title="Nothing is published yet">
                <p>Each time that you publish the draft, it becomes a numbered version.</p>
              </Empty>
            </div>
          );
        }
        return (
          <div class="panes versions">
            <Card title="Versions">
              <PagedTable
                label="Versions"
                size={50}
                columns={columns}
                rows={versions}
                keyOf={({ version }) => version}
                selected={shown.version}
                onSelect={({ version }) => setChosen(version)}
              />
            </Card>
            <VersionView
              key={shown.version}
              name={name}
              shown={shown}
              versions={versions}
              onRolledBack={() => {
                listed.reload();
                onChanged();
              }}
            />
          </div>
        );
      }}
    </Loaded>
  );
}

function Comparison({ name, from, to }: { name: string; from: number; to: number }) {
  const load = useCallback(
    (signal: AbortSignal) =>
      Promise.all([versionText(name, from, signal), versionText(name, to, signal)]),
    [name, from, to],
  );
  const texts = useQuery(load);
  return (
    <Loaded query={texts}>
      {([before, after]) => <Difference before={before} after={after} />}
    </Loaded>
  );
}

function VersionView(props: {
  name: string;
  shown: Version;
  versions: Version[];
  onRolledBack: () => void;
}) {
  const { name, shown, versions, onRolledBack } = props;
  const { version } = shown;
  const [base, setBase] = useState(
    versions.find((one) => one.version === shown.previous)?.version ?? version,
  );
  const [asking, setAsking] = useState(false);
  const serving = versions.find(({ published }) => published)?.version ?? version;
  const rollBack = async () => {
    await call("POST", pipelinePath(name, "/rollback"), { query: { version } });
    toast(`Rolled ${name} back to version ${version}`);
    onRolledBack();
  };

  return (
    <Card
      title={`Version ${version}`}
      detail={
        <label class="row muted">
          compared with
          <Select
            value={String(base)}
            options={versions.map((one) => [
              String(one.version),
              one.version === version ? "nothing" : `v${one.version}`,
            ])}
            onChange={(value) => setBase(Number(value))}
          />
        </label>
      }
      actions={
        !shown.published && (
          <Button icon={Undo2} onClick={() => setAsking(true)}>
            Roll back to v{version}
          </Button>
        )
      }
    >
      <Comparison name={name} from={base} to={version} />
      {asking && (
        <Confirm
          wide
          danger
          title={`Roll ${name} back to version ${version}?`}
          verb="Roll back"
          action={rollBack}
          onClose={() => setAsking(false)}
        >
          <p>
            New requests go to this config in place of version {serving}. The draft stays as it is.
          </p>
          <Comparison name={name} from={serving} to={version} />
        </Confirm>
      )}
    </Card>
  );
}
