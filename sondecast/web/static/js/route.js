// The address holds the view and all that was chosen in it, so that Back and a shared link work.

import { queryText } from "./api.js";

/** From `#/view/argument?name=value`. */
export function route() {
  const [path, query = ""] = location.hash.split(/\?(.*)/s);
  const [, view = "", argument = ""] = path.split("/");
  const decoded = new URLSearchParams(`a=${argument.replaceAll("+", "%2B")}`).get("a");
  return { path, view, argument: decoded, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** A number from the address, or `fallback` if there is none within the bounds. */
export function chosenNumber(name, fallback, low = 0, high = 1e10) {
  const given = Number(route().query[name] || NaN);
  return given >= low && given <= high ? given : fallback;
}

/** Change some of the choices. Typing replaces the present address, so that Back does not undo it letter by letter. */
export function choose(changes, { typed = false } = {}) {
  const { path, query } = route();
  const address = (path || "#/") + queryText({ ...query, ...changes });
  if (typed) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
  dispatchEvent(new Event("hashchange"));
}
