// Signing out. Only the server can end a session, so a wish that cannot reach it is kept until it does.

import { send } from "./api.js";
import { prefer, preference } from "./state.js";

export const isSigningOut = () => preference("leaving") === "true";

export const signOut = () => prefer("leaving", true);

/** Nothing is asked of the server under the old session before this has succeeded. */
export async function finishSigningOut() {
  if (!isSigningOut()) return;
  await send("DELETE", "session");
  prefer("leaving", false);
  location.reload();
}
