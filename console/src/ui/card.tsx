import type { ComponentChildren } from "preact";

interface Props {
  title: string;
  /** Goes right after the title. */
  detail?: ComponentChildren;
  actions?: ComponentChildren;
  class?: string;
  children?: ComponentChildren;
}

export function Card({ title, detail, actions, children, class: extra = "" }: Props) {
  return (
    <section class={`card ${extra}`} aria-label={title}>
      <header class="bar">
        <h2>{title}</h2>
        {detail}
        <span class="row end">{actions}</span>
      </header>
      {children}
    </section>
  );
}

export function PageHeader({ title, detail, actions }: Props) {
  return (
    <header class="page-header">
      <h1>{title}</h1>
      {detail}
      <span class="row end">{actions}</span>
    </header>
  );
}
