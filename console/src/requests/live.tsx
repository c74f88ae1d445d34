import { Funnel, Pause, Play, Radio } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import type { RequestRecord } from "../api/types";
import { count, plural } from "../lib/format";
import { navigate, useParameters } from "../lib/router";
import { Badge } from "../ui/badge";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Form, TextInput } from "../ui/form";
import { Empty, ErrorNotice, Loading, Notice } from "../ui/states";
import { RequestList, RequestPanes } from "./list";
import { useFeed } from "./use_feed";

const failedQuery = "this.failure != null || this.status.or(0) >= 500";

export function LiveRequests({ hosted }: { hosted: boolean }) {
  const { match = "", failed } = useParameters();
  const [typed, setTyped] = useState(match);
  useEffect(() => setTyped(match), [match]);
  const query = failed ? (match ? `(${failedQuery}) && (${match})` : failedQuery) : match;

  return (
    <>
      <Form class="row query-bar" onSubmit={() => navigate({ match: typed.trim() })}>
        <TextInput
          label="Match"
          placeholder={`A Bloblang query, such as this.request.path.has_prefix("/orders")`}
          value={typed}
          onInput={setTyped}
        />
        <Button type="submit" icon={Funnel}>
          Filter
        </Button>
        <label class="row">
          <input
            type="checkbox"
            checked={Boolean(failed)}
            onChange={() => navigate({ failed: failed ? null : 1 })}
          />
          Failures only
        </label>
      </Form>
      <Feed key={query} query={query} hosted={hosted} />
    </>
  );
}

function Feed({ query, hosted }: { query: string; hosted: boolean }) {
  const feed = useFeed(query);
  const [paused, setPaused] = useState<typeof feed>();
  const [selected, setSelected] = useState<RequestRecord>();
  // Rows that move under the pointer cannot be clicked.
  const [hovered, setHovered] = useState<typeof feed>();
  const shown = paused ?? hovered ?? feed;
  const { records, seen } = shown;
  const unseen = feed.seen - seen;

  return (
    <RequestPanes selected={selected} onClose={() => setSelected(undefined)}>
      <Card
        title="Live requests"
        detail={
          <>
            {(paused ?? hovered) && <Badge tone="neutral">Paused</Badge>}
            {!paused && !hovered && feed.watching && <Badge tone="good">Watching</Badge>}
            <span class="muted clip" title="Under heavy traffic, eddy shows only some requests.">
              {count(feed.seen)} seen{feed.dropped > 0 && `, ${count(feed.dropped)} skipped`}
            </span>
          </>
        }
        actions={
          <Button icon={paused ? Play : Pause} onClick={() => setPaused(paused ? undefined : feed)}>
            {!paused ? "Pause" : unseen > 0 ? `Resume (${count(unseen)} new)` : "Resume"}
          </Button>
        }
      >
        <ErrorNotice error={feed.error} />
        {feed.matchError && (
          <Notice tone="warn">The query failed on a request: {feed.matchError}</Notice>
        )}
        {records.length > 0 ? (
          <RequestList
            records={records}
            selected={selected}
            withPipeline={hosted}
            onSelect={(record) => {
              setPaused(shown);
              setSelected(record);
            }}
            onHover={(inside) => setHovered(inside ? shown : undefined)}
            // Otherwise the row would soon scroll out of the list.
            onFocus={() => setPaused(shown)}
          />
        ) : feed.watching ? (
          <Empty icon={Radio} title="Waiting for requests">
            <p>
              Each request{query && " that matches"} appears here as it ends, with what every stage
              did to it. Credentials are masked.
            </p>
          </Empty>
        ) : (
          !feed.error && <Loading />
        )}
        {seen > records.length && (
          <footer class="bar muted">Showing the last {plural(records.length, "request")}</footer>
        )}
      </Card>
    </RequestPanes>
  );
}
