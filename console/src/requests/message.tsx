import type { HttpMessage } from "../api/types";
import { BodyView, Fields } from "../ui/code";

export function Message({ message }: { message: HttpMessage }) {
  return (
    <>
      <h3>Headers</h3>
      <Fields of={message.headers} />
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
