import { useCallback } from "preact/hooks";
import { call, pipelinePath } from "../api/client";
import type { Draft, Pipeline } from "../api/types";
import { useQuery } from "../lib/use_query";
import { Confirm } from "../ui/dialog";
import { Difference } from "../ui/editor";
import { Loaded } from "../ui/states";
import { toast } from "../ui/toasts";
import { versionText } from "./versions";

interface Props {
  pipeline: Pipeline;
  onPublished: (text: string) => void;
  onClose: () => void;
}

export function Publish({ pipeline: { name, version }, onPublished, onClose }: Props) {
  // Both texts come from the server, since it publishes its own draft, whoever saved that.
  const load = useCallback(
    async (signal: AbortSignal) => {
      const draft = await call<Draft>("GET", pipelinePath(name), { signal });
      const before = draft.version ? await versionText(name, draft.version, signal) : draft.text;
      return { before, after: draft.text };
    },
    [name],
  );
  const texts = useQuery(load);
  const publish = async () => {
    if (!texts.data) throw new Error("The draft has not loaded yet.");
    const body = texts.data.after;
    const published = await call<{ version: number }>("POST", pipelinePath(name, "/publish"), {
      body,
    });
    toast(`Published version ${published.version} of ${name}`);
    onPublished(body);
  };
  return (
    <Confirm wide title={`Publish ${name}?`} verb="Publish" action={publish} onClose={onClose}>
      <p>
        {version
          ? `New requests go to this config in place of version ${version}. You can roll back later.`
          : "This config starts to take real traffic."}
      </p>
      <Loaded query={texts}>{(data) => <Difference {...data} />}</Loaded>
    </Confirm>
  );
}
