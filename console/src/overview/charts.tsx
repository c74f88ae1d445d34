import { useMemo } from "preact/hooks";
import type { NodeStats, Point } from "../api/types";
import { count, duration, rate, share, short } from "../lib/format";
import { useGet } from "../lib/use_query";
import { Loaded } from "../ui/states";
import { Plot, type Series } from "./plot";

const traffic: Series[] = [{ key: "rate", name: "Rate", colour: "accent" }];
const errors: Series[] = [{ key: "error_rate", name: "Errors", colour: "bad" }];
const latency: Series[] = [
  { key: "p99_ms", name: "p99", colour: "violet" },
  { key: "p50_ms", name: "p50", colour: "info" },
];

interface Props {
  pipeline: string;
  node?: string;
  minutes: number;
  now?: NodeStats;
}

export function Charts({ pipeline, node, minutes, now }: Props) {
  const history = useGet<{ points: Point[] }>("history", { pipeline, node }, { every: 5000 });
  const points = useMemo(() => {
    const all = history.data?.points ?? [];
    // The server's clock decides, since the browser's may differ.
    const start = Date.parse(all.at(-1)?.time ?? "") - minutes * 60_000;
    return all.filter(({ time }) => Date.parse(time) >= start);
  }, [history.data, minutes]);

  const plot = (label: string, series: Series[], format: (value: number) => string) => (
    <div class="plot-frame">
      <Loaded query={history.data ? { ...history, error: undefined } : history}>
        {() => <Plot label={label} points={points} series={series} format={format} />}
      </Loaded>
    </div>
  );

  return (
    <div class="charts">
      <section class="card" aria-label="Rate">
        <h2>Rate</h2>
        <p>
          <b>{short(now?.rate ?? 0)}</b> per second
          <span class="end">{count(now?.count ?? 0)} in all</span>
        </p>
        {plot("Rate over time", traffic, rate)}
      </section>
      <section class="card" aria-label="Errors">
        <h2>Errors</h2>
        <p>
          <b class={now?.error_rate ? "bad toned" : undefined}>
            {now?.rate ? share(now.error_rate, now.rate) : "0%"}
          </b>
          {rate(now?.error_rate ?? 0)}
          <span class="end">{count(now?.errors ?? 0)} in all</span>
        </p>
        {plot("Errors over time", errors, rate)}
      </section>
      <section class="card" aria-label="Latency">
        <h2>Latency</h2>
        <p>
          <b>{duration(now?.p50_ms)}</b>
          <span class="legend p50">p50</span>
          <b>{duration(now?.p99_ms)}</b>
          <span class="legend p99">p99</span>
        </p>
        {plot("Latency over time", latency, duration)}
      </section>
    </div>
  );
}
