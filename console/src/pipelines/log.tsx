import { ScrollText } from "lucide-preact";
import { pipelinePath } from "../api/client";
import { useGet } from "../lib/use_query";
import { Card } from "../ui/card";
import { Empty, Loaded } from "../ui/states";

export function Log({ name }: { name: string }) {
  const log = useGet<{ lines: string[] }>(pipelinePath(name, "/logs"), {}, { every: 5000 });
  return (
    <div class="panes">
      <Card
        title="Log"
        detail={<span class="muted">Tests, changes, warnings and errors, newest first</span>}
      >
        <Loaded query={log}>
          {({ lines }) =>
            lines.length > 0 ? (
              <pre class="scroll padded verbatim log">{lines.toReversed().join("\n")}</pre>
            ) : (
              <Empty icon={ScrollText} title="Nothing is logged yet" />
            )
          }
        </Loaded>
      </Card>
    </div>
  );
}
