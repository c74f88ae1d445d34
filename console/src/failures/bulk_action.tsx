import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { FailureGroup } from "../api/types";
import { plural, sentence } from "../lib/format";
import { Facts } from "../ui/code";
import { Confirm } from "../ui/dialog";
import { Field, TextInput } from "../ui/form";
import { toast } from "../ui/toasts";

export type Verb = "retry" | "drop";

interface Props {
  verb: Verb;
  group: FailureGroup;
  /** If this is empty, the action takes the whole group. */
  ids: string[];
  onDone: () => void;
  onClose: () => void;
}

const entries = (number: number) => plural(number, "entry", "entries");

export function BulkAction({ verb, group, ids, onDone, onClose }: Props) {
  const [to, setTo] = useState("");
  const whole = ids.length === 0;
  const action = async () => {
    const body = { ...(whole ? { group: group.id } : { ids }), to: to.trim() || undefined };
    const { count } = await call<{ count: number }>("POST", `failures/${verb}`, { body });
    toast(verb === "drop" ? `Dropped ${entries(count)}` : `Queued ${entries(count)} again`);
    onDone();
  };
  return (
    <Confirm
      title={`${sentence(verb)} ${entries(whole ? group.count : ids.length)}?`}
      verb={sentence(verb)}
      danger={verb === "drop"}
      action={action}
      onClose={onClose}
    >
      <p>
        {verb === "drop"
          ? "eddy erases their messages from the disk, and never delivers them. This cannot be undone."
          : "eddy puts them at the end of their queue, and tries to deliver them again."}
        {whole && " Any that join the group before you confirm are included."}
      </p>
      <Facts
        pairs={[
          ["Component", <code>{group.component}</code>],
          ["Cause", group.cause],
        ]}
      />
      {verb === "retry" && (
        <Field
          label={group.state === "unclaimed" ? "Send to" : "Send to (optional)"}
          hint="Another component to take the entries, as NAME or PIPELINE/NAME."
        >
          <TextInput value={to} onInput={setTo} />
        </Field>
      )}
    </Confirm>
  );
}
