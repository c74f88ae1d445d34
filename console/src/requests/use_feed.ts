import { useEffect, useState } from "preact/hooks";
import { ApiError, call } from "../api/client";
import type { LiveReply, RequestRecord } from "../api/types";
import { sleep } from "../lib/sleep";

/** The most requests that the list keeps. */
const capacity = 200;
/** The pause between polls, which limits what a busy server costs the browser. */
const pauseMs = 400;

interface Feed {
  /** Newest first. */
  records: RequestRecord[];
  seen: number;
  dropped: number;
  watching: boolean;
  matchError?: string | null;
  error?: Error;
}

const empty: Feed = { records: [], seen: 0, dropped: 0, watching: false };

/** Watches the live requests. A hidden tab stops polling, so eddy stops observing for it. */
export function useFeed(match: string) {
  const [feed, setFeed] = useState(empty);

  useEffect(() => {
    setFeed(empty);
    const controller = new AbortController();
    const { signal } = controller;
    let after: string | undefined;

    /** Returns how long to wait before the next poll, or null to stop. */
    const poll = async () => {
      try {
        const query = { after, match, limit: 100 };
        const reply = await call<LiveReply>("GET", "requests/live", { query, signal });
        if (signal.aborted) return null;
        after = reply.cursor;
        setFeed((last) => ({
          records: [...reply.requests.toReversed(), ...last.records].slice(0, capacity),
          seen: last.seen + reply.requests.length,
          dropped: last.dropped + reply.dropped,
          watching: true,
          matchError: reply.match_error,
        }));
        return pauseMs;
      } catch (error) {
        if (signal.aborted) return null;
        setFeed((last) => ({ ...last, watching: false, error: error as Error }));
        // A query that does not compile will not get better.
        return error instanceof ApiError && error.status === 400 ? null : 2000;
      }
    };

    void (async () => {
      while (!signal.aborted) {
        const wait = document.hidden ? pauseMs : await poll();
        if (wait === null) return;
        await sleep(wait, signal);
      }
    })();
    return () => controller.abort();
  }, [match]);

  return feed;
}
