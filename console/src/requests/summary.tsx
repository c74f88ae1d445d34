import type { RequestRecord } from "../api/types";
import { Badge, StatusBadge } from "../ui/badge";

export const routeOf = ({ route }: RequestRecord) => route && (route.label || route.path);

export const targetOf = (record: RequestRecord) =>
  record.request.target || record.request.path || routeOf(record) || record.id;

export const failureOf = ({ failure, error }: RequestRecord) => failure?.error ?? error;

export function Outcome({ record }: { record: RequestRecord }) {
  if (record.response) return <StatusBadge status={record.response.status} />;
  // Nobody is answered for a message from Kafka or the journal.
  return failureOf(record) ? <Badge tone="bad">Failed</Badge> : <Badge tone="neutral">Done</Badge>;
}
