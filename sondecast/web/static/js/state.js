// What all views share: who is signed in, the server's clock, and this browser's preferences.

export const state = {
  session: null,
  live: null, // the latest reply of api/live, or null while the server is `recovering` its stations and alarms
  health: null,
  recovering: false,
  heard: 0, // when it came, by this browser's clock
  lost: false,
  skew: 0,
};

/** The server's time in seconds. A wall screen's own clock may be wrong. */
export const now = () => Date.now() / 1000 + state.skew;

export const mayAct = () => state.session?.role === "operator" && preference("leaving") !== "true";

const chosen = new Map();

export function preference(name, fallback) {
  if (!chosen.has(name))
    chosen.set(
      name,
      stored((storage) => storage.getItem(`sondecast.${name}`)),
    );
  return chosen.get(name) ?? fallback;
}

export function prefer(name, value) {
  chosen.set(name, String(value));
  stored((storage) => storage.setItem(`sondecast.${name}`, value));
}

function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // a kiosk may forbid storage
  }
}
