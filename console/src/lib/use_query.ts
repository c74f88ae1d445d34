import { useCallback, useEffect, useMemo, useState } from "preact/hooks";
import { call } from "../api/client";
import { type Parameters, queryString } from "./router";
import { sleep } from "./sleep";

export interface Query<T> {
  /** The last reply. It stays while a refresh fails. */
  data?: T;
  error?: Error;
  /** Whether `data` answers an earlier question, which only `keep` allows. */
  stale: boolean;
  reload: () => void;
}

interface Options {
  /** Milliseconds between refreshes. A hidden tab does not refresh. */
  every?: number;
  /** Milliseconds to wait before loading, so that typing does not ask at each key. */
  delay?: number;
  /** Shows the last reply until the new one is there. */
  keep?: boolean;
}

type Load<T> = (signal: AbortSignal) => Promise<T>;

/** Calls `load` whenever it changes, and ignores the replies of earlier ones. */
export function useQuery<T>(load: Load<T> | null, options: Options = {}): Query<T> {
  const { every, delay, keep } = options;
  const [state, setState] = useState<{ of?: Load<T>; data?: T; error?: Error }>({});
  const [reloads, setReloads] = useState(0);

  useEffect(() => {
    if (!load) return;
    const controller = new AbortController();
    const { signal } = controller;
    const refresh = async () => {
      try {
        const data = await load(signal);
        if (!signal.aborted) setState({ of: load, data });
      } catch (error) {
        if (signal.aborted) return;
        setState(({ of, data }) => ({
          of: load,
          data: of === load ? data : undefined,
          error: error as Error,
        }));
      }
    };
    void (async () => {
      if (delay) await sleep(delay, signal);
      await refresh();
      while (every && !signal.aborted) {
        await sleep(every, signal);
        if (!document.hidden) await refresh();
      }
    })();
    return () => controller.abort();
  }, [load, every, delay, reloads]);

  const reload = useCallback(() => setReloads((done) => done + 1), []);
  if (state.of === load) return { data: state.data, error: state.error, stale: false, reload };
  return { data: keep ? state.data : undefined, stale: true, reload };
}

/** A query of a path under `/v1/`. A null path asks nothing. */
export function useGet<T>(path: string | null, parameters: Parameters = {}, options?: Options) {
  const target = path && path + queryString(parameters);
  const load = useMemo(
    () => (target === null ? null : (signal: AbortSignal) => call<T>("GET", target, { signal })),
    [target],
  );
  return useQuery(load, options);
}
