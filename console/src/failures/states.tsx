import type { FailureState } from "../api/types";
import { Badge, type Tone } from "../ui/badge";

export const states: Record<FailureState, { name: string; tone: Tone; meaning: string }> = {
  retrying: { name: "Retrying", tone: "warn", meaning: "Stuck, but eddy still tries them" },
  set_aside: { name: "Set aside", tone: "bad", meaning: "eddy has stopped trying them" },
  unclaimed: { name: "Unclaimed", tone: "info", meaning: "Their component is gone" },
  dead_letter: { name: "Dead letter", tone: "bad", meaning: "They failed for good" },
};

export function StateBadge({ state }: { state: FailureState }) {
  return <Badge tone={states[state].tone}>{states[state].name}</Badge>;
}
