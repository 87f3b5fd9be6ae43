// What the page shows while it has no token that the service takes.

import { h } from "../dom.js";

/**
 * @param {"no_token" | "wrong_token"} reason
 * @param {(token: string) => unknown} connect
 */
export function signIn(reason, connect) {
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const field = document.getElementById("token");
    if (field instanceof HTMLInputElement) connect(field.value.trim());
  };
  return h(
    "form",
    { key: "sign-in", class: "panel sign-in", onsubmit },
    h(
      "h2",
      {},
      reason === "no_token" ? "The dashboard needs a token" : "The service refused the token",
    ),
    h(
      "p",
      {},
      "Run ",
      h("code", {}, "specorch ui"),
      " in the project, or paste the address that ",
      h("code", {}, "specorch ui --print"),
      " gives, the service's ",
      h("code", {}, "SPECORCH_TOKEN"),
      " or else the content of ",
      h("code", {}, ".kiro/state/http-token"),
      ".",
    ),
    h(
      "label",
      {},
      "Token or address",
      h("input", { id: "token", type: "password", autocomplete: "off", required: true }),
    ),
    h("div", { class: "buttons" }, h("button", { class: "primary" }, "Connect")),
  );
}
