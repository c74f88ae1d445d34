interface Props<T> {
  label: string;
  tabs: readonly (readonly [T, string])[];
  current: T;
  onChange: (tab: T) => void;
  segmented?: boolean;
}

/** One tab stop, in which the arrow keys choose. */
export function Tabs<T extends string>({ label, tabs, current, onChange, segmented }: Props<T>) {
  const move = (event: KeyboardEvent, from: number) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const list = (event.currentTarget as HTMLElement).parentElement;
    const next = list?.children[(from + step + tabs.length) % tabs.length] as HTMLElement;
    next.focus();
    next.click();
  };
  return (
    <div class={segmented ? "segmented" : "tabs"} role="tablist" aria-label={label}>
      {tabs.map(([id, text], index) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === current}
          tabIndex={id === current ? 0 : -1}
          onClick={() => onChange(id)}
          onKeyDown={(event) => move(event, index)}
        >
          {text}
        </button>
      ))}
    </div>
  );
}
