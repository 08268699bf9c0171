/** Sets an entry as the newest, and drops the oldest once there are more than `capacity`. */
export function setBounded<K, V>(map: Map<K, V>, capacity: number, key: K, value: V): V {
  map.delete(key);
  map.set(key, value);
  if (map.size > capacity) map.delete(map.keys().next().value as K);
  return value;
}
