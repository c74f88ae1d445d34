import type { RequestRecord } from "../api/types";
import { none } from "../lib/format";
import { Badge, StatusBadge } from "../ui/badge";

export const targetOf = ({ request, route, id }: RequestRecord) =>
  request.target || request.path || route?.label || route?.path || id;

export const failureOf = ({ failure, error }: RequestRecord) => failure?.error ?? error;

export function Outcome({ record }: { record: RequestRecord }) {
  if (record.response) return <StatusBadge status={record.response.status} />;
  return failureOf(record) ? (
    <Badge tone="bad">Failed</Badge>
  ) : (
    <Badge tone="neutral">{none}</Badge>
  );
}
