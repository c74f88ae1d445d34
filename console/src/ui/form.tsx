import type { ComponentChildren } from "preact";

export function Form(props: { class?: string; onSubmit: () => void; children: ComponentChildren }) {
  return (
    <form
      class={props.class}
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit();
      }}
    >
      {props.children}
    </form>
  );
}

export function Field(props: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <label class="field">
      <span>{props.label}</span>
      {props.children}
      {props.hint && <small>{props.hint}</small>}
    </label>
  );
}

interface TextProps {
  value: string;
  onInput: (value: string) => void;
  /** The name of an input that is not in a `Field`. */
  label?: string;
  placeholder?: string;
  autofocus?: boolean;
  /** Makes it a text area. */
  rows?: number;
  type?: "password" | "search";
}

export function TextInput({ onInput, label, rows, type, ...rest }: TextProps) {
  const common = {
    ...rest,
    "aria-label": label,
    autocomplete: "off",
    spellcheck: false,
    onInput: (event: { currentTarget: { value: string } }) => onInput(event.currentTarget.value),
  };
  return rows ? <textarea rows={rows} {...common} /> : <input type={type} {...common} />;
}

export function Select<T extends string>(props: {
  label?: string;
  value: T;
  options: readonly (readonly [T, string])[];
  onChange: (value: T) => void;
}) {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.currentTarget.value as T)}
    >
      {props.options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}
