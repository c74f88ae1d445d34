import { useEffect, useRef, useState } from "preact/hooks";
import { checkToken } from "./api/client";
import { session, signIn } from "./api/session";
import { useStore } from "./lib/store";
import { useAction } from "./lib/use_action";
import { Button } from "./ui/button";
import { Field, Form } from "./ui/form";
import { Notice } from "./ui/states";

export function SignIn() {
  const { notice } = useStore(session);
  const [token, setToken] = useState("");
  const input = useRef<HTMLInputElement>(null);
  const submit = useAction(async () => {
    await checkToken(token.trim());
    signIn(token.trim());
  });
  const problem = submit.error?.message ?? notice;

  useEffect(() => {
    document.title = "Sign in · eddy";
    input.current?.focus();
  }, []);

  return (
    <main class="sign-in">
      <Form class="card stack" onSubmit={submit.run}>
        <span class="brand">eddy</span>
        <h1>Sign in to the console</h1>
        <p class="muted">
          The token is in <code>admin.token</code>, in eddy's data directory. Only this tab keeps
          it.
        </p>
        <Field label="Admin token">
          <input
            ref={input}
            type="password"
            autocomplete="off"
            required
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </Field>
        {problem && <Notice tone="bad">{problem}</Notice>}
        <Button type="submit" variant="primary" busy={submit.busy}>
          Sign in
        </Button>
      </Form>
      <a class="muted" href="licenses.txt">
        Licences
      </a>
    </main>
  );
}
