import type { HttpMessage } from "../api/types";
import { BodyView, Fields } from "../ui/code";

interface Props {
  message: HttpMessage;
  /** Takes the place of the headers, for a message that did not come by HTTP. */
  metadata?: Record<string, unknown> | null;
}

export function Message({ message, metadata }: Props) {
  return (
    <>
      <h3>{metadata ? "Metadata" : "Headers"}</h3>
      <Fields of={metadata ?? message.headers} />
      <h3>Body</h3>
      <BodyView {...message} />
      {message.trailers && (
        <>
          <h3>Trailers</h3>
          <Fields of={message.trailers} />
        </>
      )}
    </>
  );
}
