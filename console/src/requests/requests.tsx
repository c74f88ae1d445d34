import "./requests.css";
import type { Server } from "../api/types";
import { navigate, useParameters } from "../lib/router";
import { PageHeader } from "../ui/card";
import { Tabs } from "../ui/tabs";
import { ArchiveSearch } from "./archive";
import { LiveRequests } from "./live";

const sources = [
  ["live", "Live"],
  ["archive", "Archive"],
] as const;

export function Requests({ server }: { server: Server }) {
  const source = useParameters().source === "archive" ? "archive" : "live";
  return (
    <>
      <PageHeader
        title="Requests"
        detail={
          <Tabs
            segmented
            label="Source"
            tabs={sources}
            current={source}
            onChange={(id) => navigate({ source: id })}
          />
        }
      />
      {source === "live" ? <LiveRequests hosted={server.mode === "serve"} /> : <ArchiveSearch />}
    </>
  );
}
