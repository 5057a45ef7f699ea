// The form shown in place of any view until someone signs in.

import { send } from "../api.js";
import { h } from "../dom.js";
import { empty } from "../source.js";

export function signInView(root, hasNoUsers) {
  if (hasNoUsers) {
    const command = h("code", null, "sondecast account NAME");
    root.append(
      empty("Nobody can sign in yet", "There are only tokens. To add a user, run ", command, " on the server."),
    );
    return { render() {}, sources: [] };
  }
  const fault = h("p.fault", { role: "alert" });
  const name = h("input", { name: "name", autocomplete: "username", autocapitalize: "none", required: true });
  const password = h("input", { name: "password", type: "password", autocomplete: "current-password", required: true });

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await send("POST", "session", { name: name.value.trim(), password: password.value });
      fault.textContent = "";
    } catch (error) {
      fault.textContent = error.message;
    }
  }

  root.append(
    h(
      "form.panel",
      { onsubmit },
      h("h1", null, "Sign in"),
      h("p.quiet", null, "No alarm is shown on this screen until you do."),
      h("label", null, "Name", name),
      h("label", null, "Password", password),
      fault,
      h("button.primary", { type: "submit" }, "Sign in"),
    ),
  );
  name.focus();
  return { render() {}, sources: [] };
}
