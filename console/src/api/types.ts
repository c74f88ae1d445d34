// The replies of the admin API. docs/admin-api.md and docs/live-requests.md explain them.

export interface Server {
  mode: "run" | "serve";
  version: string;
  started_at: string;
  shards: number;
  pipelines: string[];
}

export interface GraphNode {
  id: string;
  kind: "input" | "processor" | "buffer" | "output";
  type: string;
  label: string;
  route: string | null;
  parent: string | null;
  http?: { hosts: string[]; path: string; methods: string[] };
}

export interface Graph {
  nodes: GraphNode[];
  edges: { from: string; to: string }[];
}

export interface Figures {
  rate: number | null;
  error_rate: number | null;
  p50_ms: number | null;
  p99_ms: number | null;
}

export interface NodeStats extends Figures {
  count: number;
  errors: number;
}

export type StatsByNode = Partial<Record<string, NodeStats>>;

export interface Stats {
  pipelines: { name: string; revision: number; total: NodeStats; nodes: StatsByNode }[];
}

export interface Point extends Figures {
  time: string;
}

export interface HealthCheck {
  pipeline: string;
  node: string;
  kind: string;
  name: string;
  state: "up" | "degraded" | "down";
  detail: string | null;
  figures?: Partial<
    Record<"failures" | "entries" | "set_aside" | "bytes" | "oldest_age_seconds", number>
  >;
}

export interface Body {
  body: string | null;
  body_encoding?: "base64" | null;
  body_size?: number;
  body_truncated?: boolean;
}

export interface HttpMessage extends Body {
  headers: Record<string, string>;
  trailers?: Record<string, string>;
}

export interface Change {
  message: number;
  in: "body" | "metadata";
  op: "add" | "remove" | "replace";
  path: string;
  before?: unknown;
  after?: unknown;
}

export interface Step {
  id: number;
  parent: number | null;
  kind: "processor" | "output" | "attempt";
  type: string;
  path: string;
  label: string;
  start_ms: number;
  duration_ms: number | null;
  error: string | null;
  messages_in: number | null;
  messages_out: number | null;
  shared: boolean;
  upstream: { server: string; status: number | null } | null;
  result: Body | null;
  changes: Change[];
}

/** An archive's record. The optional keys from `pipeline` on are those of a live request. */
export interface RequestRecord {
  id: string;
  time: string;
  duration_ms: number | null;
  client_ip?: string | null;
  error: string | null;
  redacted?: string[];
  request: HttpMessage & {
    method: string | null;
    path: string | null;
    target?: string | null;
    protocol?: string | null;
  };
  response: (HttpMessage & { status: number }) | null;
  pipeline?: string;
  trace_id?: string | null;
  metadata?: Record<string, unknown> | null;
  route?: { path: string; label: string };
  failure?: { step: number | null; path: string; label: string; error: string } | null;
  steps?: Step[];
  concealed?: boolean;
  truncated?: boolean;
}

export interface LiveReply {
  requests: RequestRecord[];
  cursor: string;
  dropped: number;
  match_error: string | null;
}

export interface Archive {
  id: string;
  pipeline: string;
  type: string;
  name: string;
}

export interface RecordPage {
  records: RequestRecord[];
  next: string | null;
  searched_to: string | null;
  skipped: number;
}

export interface SentAgain extends HttpMessage {
  status: number;
  duration_ms: number;
  truncated: boolean;
}

export type FailureState = "retrying" | "set_aside" | "unclaimed" | "dead_letter";

export interface FailureGroup {
  id: string;
  state: FailureState;
  pipeline: string;
  component: string;
  cause: string | null;
  count: number;
  oldest: string | null;
  newest: string | null;
}

export interface FailureGroups {
  total: number;
  more_groups: number;
  groups: FailureGroup[];
}

export interface Entry {
  id: string;
  state: FailureState;
  stored_at: string | null;
  pipeline: string;
  component: string;
  attempts: number | null;
  next_try: string | null;
  error: string | null;
}

export interface EntryContents extends Entry {
  damaged?: boolean;
  messages?: {
    request_id: string | null;
    metadata: Record<string, unknown>;
    body?: string;
    body_base64?: string;
    truncated?: boolean;
  }[];
}

export interface MappingResult {
  output: string | null;
  output_encoding: "base64" | null;
  metadata: Record<string, unknown>;
  deleted: boolean;
  error: {
    stage: "compile" | "run";
    message: string;
    line: number | null;
    column: number | null;
  } | null;
}

export type DraftStage = "saved" | "validated" | "tested" | "published";

export interface Pipeline {
  name: string;
  state: "draft" | "starting" | "running" | "unready" | "finished" | "failed" | "deleting";
  reason?: string | null;
  version: number | null;
  urls: string[];
}

export interface Draft {
  text: string;
  draft: DraftStage;
  version: number | null;
}

export interface Problem {
  severity: "error" | "warning";
  line: number | null;
  column: number | null;
  message: string;
}

export interface TestResult {
  passed: boolean;
  detail?: string;
  warnings: string;
  response?: { status: number; body: string };
  nodes: { node: string; type: string; count: number; messages: string[]; error: string | null }[];
}

export interface Version {
  version: number;
  previous: number | null;
  published: boolean;
  created_at: string | null;
}

export interface Run {
  run_id: string;
  time: string;
  route: string;
  status: number;
  duration_ms: number;
}
