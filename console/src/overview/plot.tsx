import "uplot/dist/uPlot.min.css";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Figures, Point } from "../api/types";
import { clock, none } from "../lib/format";
import { useStore } from "../lib/store";
import { theme } from "../lib/theme";
import { useWidth } from "../lib/use_width";

export interface Series {
  key: keyof Figures;
  name: string;
  /** The name of a CSS variable. */
  colour: string;
}

interface Props {
  label: string;
  points: Point[];
  series: Series[];
  format: (value: number) => string;
}

/** A canvas knows neither variables nor `light-dark()`, so an element resolves them. */
function resolve(element: HTMLElement, variable: string) {
  element.style.color = `var(--${variable})`;
  return getComputedStyle(element).color;
}

function optionsFor(host: HTMLElement, series: Series[], format: Props["format"]) {
  const axis = { stroke: resolve(host, "muted"), font: "11px Inter", ticks: { show: false } };
  const time: uPlot.Axis = {
    ...axis,
    size: 24,
    space: 76,
    grid: { show: false },
    values: (_, ticks, _axis, _space, step) =>
      ticks.map((tick) => clock(tick * 1000).slice(0, step < 60 ? 8 : 5)),
  };
  const figure: uPlot.Axis = {
    ...axis,
    size: 54,
    space: 24,
    grid: { stroke: resolve(host, "border"), width: 1 },
    values: (_, ticks) => ticks.map(format),
  };
  const lines = series.map(({ colour }): uPlot.Series => {
    const stroke = resolve(host, colour);
    return { stroke, fill: stroke.replace(")", ", 0.1)"), width: 1.5, points: { show: false } };
  });
  return {
    height: 112,
    padding: [8, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    scales: { y: { range: (_, _min, max) => [0, max > 0 ? max * 1.15 : 1] } },
    axes: [time, figure],
    series: [{}, ...lines],
  } satisfies Partial<uPlot.Options>;
}

export function Plot({ label, points, series, format }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const width = useWidth(host);
  const scheme = useStore(theme);
  const [hovered, setHovered] = useState<number | null>();
  const enough = points.length > 1;

  useLayoutEffect(() => {
    if (!host.current || !enough) return;
    const hooks = { setCursor: [({ cursor }: uPlot) => setHovered(cursor.idx)] };
    const options = { ...optionsFor(host.current, series, format), width, hooks };
    const made = new uPlot(options, undefined, host.current);
    plot.current = made;
    return () => {
      plot.current = undefined;
      made.destroy();
    };
  }, [series, format, width, scheme, enough]);

  // The dependencies include all of the above, so that a new plot gets its data too.
  useLayoutEffect(() => {
    plot.current?.setData([
      points.map(({ time }) => Date.parse(time) / 1000),
      ...series.map(({ key }) => points.map((point) => point[key])),
    ]);
  }, [points, series, format, width, scheme, enough]);

  const point = hovered == null ? undefined : points[hovered];
  return (
    <>
      <div ref={host} role="img" aria-label={label} />
      {!enough && <small class="plot-empty">The chart starts in a few seconds.</small>}
      {point && (
        <small class="plot-reading">
          {clock(point.time)}
          {series.map(
            ({ key, name }) => ` · ${name} ${point[key] == null ? none : format(point[key])}`,
          )}
        </small>
      )}
    </>
  );
}
