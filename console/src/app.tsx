import { Activity, FlaskConical, LayoutDashboard, LogOut, Moon, Sun } from "lucide-preact";
import { TriangleAlert, Workflow } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { session, signOut } from "./api/session";
import type { Server } from "./api/types";
import { Failures } from "./failures/failures";
import { href, place } from "./lib/router";
import { useStore } from "./lib/store";
import { theme, toggleTheme } from "./lib/theme";
import { useGet } from "./lib/use_query";
import { Overview } from "./overview/overview";
import { Pipelines } from "./pipelines/pipelines";
import { Playground } from "./playground/playground";
import { Requests } from "./requests/requests";
import { SignIn } from "./sign_in";
import { Badge } from "./ui/badge";
import { Button } from "./ui/button";
import { Failed, Loaded } from "./ui/states";
import { Toasts } from "./ui/toasts";

const screens = [
  { id: "overview", title: "Overview", Icon: LayoutDashboard, View: Overview },
  { id: "requests", title: "Requests", Icon: Activity, View: Requests },
  { id: "failures", title: "Failures", Icon: TriangleAlert, View: Failures },
  { id: "pipelines", title: "Pipelines", Icon: Workflow, View: Pipelines },
  { id: "playground", title: "Playground", Icon: FlaskConical, View: Playground },
] as const;

export function App() {
  const { token } = useStore(session);
  return token === null ? <SignIn /> : <Shell key={token} />;
}

function Shell() {
  const { screen } = useStore(place);
  const current = screens.find(({ id }) => id === screen) ?? screens[0];
  const server = useGet<Server>("server", {}, { every: 5000 });
  const dark = useStore(theme) === "dark";
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    document.title = `${current.title} · eddy`;
  }, [current]);

  return (
    <div class="shell">
      <button class="button skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header class="masthead">
        <span class="brand">eddy</span>
        <nav aria-label="Screens">
          {screens.map(({ id, title, Icon }) => (
            <a key={id} href={href(id)} aria-current={id === current.id ? "page" : undefined}>
              <Icon />
              {title}
            </a>
          ))}
        </nav>
        <span class="row" role="status">
          {server.error ? (
            <Badge tone="bad">Disconnected</Badge>
          ) : (
            server.data && (
              <span class="muted version">
                eddy {server.data.mode} · {server.data.version}
              </span>
            )
          )}
        </span>
        <Button
          icon={dark ? Sun : Moon}
          label={dark ? "Use the light theme" : "Use the dark theme"}
          variant="quiet"
          onClick={toggleTheme}
        />
        <Button icon={LogOut} label="Sign out" variant="quiet" onClick={() => signOut()} />
      </header>
      <main ref={main} tabIndex={-1}>
        <ErrorBoundary key={current.id}>
          <Loaded query={server}>{(data) => <current.View server={data} />}</Loaded>
        </ErrorBoundary>
      </main>
      <Toasts />
    </div>
  );
}

/** Keeps the navigation working if a screen fails to render. */
function ErrorBoundary({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary(console.error) as [Error | undefined, () => void];
  return error ? <Failed error={error} retry={reset} /> : <>{children}</>;
}
