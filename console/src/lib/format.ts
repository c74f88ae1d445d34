type Figure = number | null | undefined;

export const none = "–";

const whole = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });
const clockTime = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const dateAndTime = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });

export const count = (value: Figure) => (value == null ? none : whole.format(value));

export const short = (value: Figure) => (value == null ? none : rounded.format(value));

export const rate = (value: Figure) => (value == null ? none : `${short(value)}/s`);

export const plural = (value: number, one: string, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

export function share(part: Figure, total: Figure) {
  if (part == null || !total) return none;
  const percent = Math.min(100, (100 * part) / total);
  return percent > 0 && percent < 0.1 ? "<0.1%" : `${Number(percent.toFixed(1))}%`;
}

export function duration(ms: Figure) {
  if (ms == null) return none;
  if (ms === 0) return "0 ms";
  if (ms < 0.9995) return `${Math.max(1, Math.round(ms * 1000))} µs`;
  if (ms < 999.5) return `${short(ms)} ms`;
  return ms < 60_000 ? `${short(ms / 1000)} s` : age(ms / 1000);
}

export function age(seconds: number) {
  if (seconds < 60) return `${Math.max(0, Math.floor(seconds))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800
    ? `${Math.floor(seconds / 3600)} h`
    : `${Math.floor(seconds / 86_400)} d`;
}

export function bytes(size: number) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, size)) / 10));
  return `${Number((size / 1024 ** power).toFixed(1))} ${units[power] ?? ""}`;
}

function formatTime(time: string | number | null, format: Intl.DateTimeFormat) {
  const date = new Date(time ?? NaN);
  return Number.isNaN(date.getTime()) ? none : format.format(date);
}

export const clock = (time: string | number | null) => formatTime(time, clockTime);

export const dateTime = (time: string | null) => formatTime(time, dateAndTime);

export const secondsSince = (time: string) => (Date.now() - Date.parse(time)) / 1000;

export const ago = (time: string | null) => (time ? `${age(secondsSince(time))} ago` : none);

/** Capitalises the first word, unless that is something like a URL or a path. */
export const sentence = (text: string) =>
  text.replace(/^[a-z](?=[a-z]*(?: |$))/, (letter) => letter.toUpperCase());

export const asText = (value: unknown) =>
  typeof value === "string" ? value : JSON.stringify(value);
