import { useLayoutEffect, useState } from "preact/hooks";

/** A value outside the component tree. Components that use it render again when it is set. */
export class Store<T> {
  readonly listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set = (value: T) => {
    this.value = value;
    for (const listener of this.listeners) listener(value);
  };
}

export function useStore<T>(store: Store<T>): T {
  const [, rerender] = useState(store.value);
  useLayoutEffect(() => {
    store.listeners.add(rerender);
    return () => void store.listeners.delete(rerender);
  }, [store]);
  return store.value;
}
