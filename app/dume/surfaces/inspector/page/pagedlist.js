import { pager } from "./dom.js";
import { slice } from "./parts.js";

// Pages a list that is already here. `show` keeps to the page that is open, if that is still there.
export function pagedList(size, draw) {
  let all = [];
  const { element, refresh } = pager((start) => slice(all, size, start), draw);
  function show(items) {
    all = items;
    return refresh();
  }
  return { element, show };
}
