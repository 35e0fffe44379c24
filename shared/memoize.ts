/** Calls `read` once for each key. Callers share its promise, also while that is pending and if it fails. */
export function memoize<Key, Value>(read: (key: Key) => Promise<Value>): (key: Key) => Promise<Value> {
  const known = new Map<Key, Promise<Value>>();
  return (key): Promise<Value> => {
    const result = known.get(key) ?? read(key);
    known.set(key, result);
    return result;
  };
}
