// @ts-check
// What script adds to pages that work without it: the theme switch, copy
// buttons, charts, and the rules for reloading in place.
(() => {
  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");

  /** @returns {void} */
  function enhance() {
    // A list that follows no later run says so in its address, so that a reload keeps its rows too.
    const pinned = document.getElementById("page")?.dataset.address;
    if (pinned) history.replaceState(history.state, "", pinned);
    drawTrends();
    for (const button of document.querySelectorAll("[data-copy]")) {
      button.toggleAttribute("hidden", !navigator.clipboard);
    }
  }

  /** Switching back to the system's own theme forgets the choice. @returns {void} */
  function switchTheme() {
    const system = prefersDark.matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = next === system ? "" : next;
    drawTrends();
    localStorage.setItem("theme", root.dataset.theme);
  }

  /** @param {Element} button @returns {Promise<void>} */
  async function copy(button) {
    await navigator.clipboard.writeText(button.previousElementSibling?.textContent ?? "");
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }

  /** A reload waits this long for a reader, so that a page on a wall never stops for good. */
  const PATIENCE_MS = 20_000;
  let lastUse = -Infinity;
  for (const type of ["keydown", "pointerdown"]) document.addEventListener(type, () => (lastUse = performance.now()));

  /** Whether a reload would take something from under the reader. @returns {boolean} */
  function readerIsBusy() {
    const typed = [...document.querySelectorAll("#page input[type=search]")].map((input) => /** @type {HTMLInputElement} */ (input));
    if (typed.some((input) => input.value !== input.defaultValue)) return true;
    if (performance.now() - lastUse > PATIENCE_MS) return false;
    const inUse = (/** @type {string} */ selector) => CSS.supports(`selector(${selector})`) && !!document.querySelector(selector);
    return [":popover-open", ":open", "#page :focus-visible", ".chart:hover"].some(inUse) || !getSelection()?.isCollapsed;
  }

  /** @param {string} name @param {(detail: any, event: Event) => void} handle @returns {void} */
  function onHTMX(name, handle) {
    document.addEventListener("htmx:" + name, (event) => handle(/** @type {CustomEvent} */ (event).detail, event));
  }

  /** @param {boolean} offline @returns {void} */
  function showOffline(offline) {
    document.getElementById("offline")?.toggleAttribute("hidden", !offline);
  }

  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element)) return;
    if (target.id === "theme") switchTheme();
    if (target.matches("[data-copy]")) copy(target);
  });
  // A field belongs to its tool. This runs before htmx reads the form.
  document.addEventListener("change", ({ target }) => {
    const field = /** @type {HTMLSelectElement | null} */ (document.getElementById("filter-field"));
    if (field && target instanceof Element && target.id === "filter-tool") field.value = "";
  }, true);
  prefersDark.addEventListener("change", drawTrends);
  // Some browsers keep even a no-store page for the Back button. Behind a login, it is blanked and loaded afresh.
  if (document.querySelector("form[action='/logout']")) {
    addEventListener("pagehide", ({ persisted }) => persisted && document.body.replaceChildren());
    addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  }

  onHTMX("configRequest", ({ elt, verb, formData }, event) => {
    if (elt.id === "poll" && (readerIsBusy() || document.querySelector("form.htmx-request"))) event.preventDefault();
    // Filters that are not set stay out of the address.
    if (verb === "get") {
      for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
    }
  });
  /** The ids of the sections that were open before a reload in place. @type {string[]} */
  let unfolded = [];
  onHTMX("beforeSwap", (detail) => {
    const { status } = detail.xhr;
    if (status === 401) location.reload();
    // A page on a wall keeps its figures through a fault, and goes on asking.
    const poll = detail.requestConfig.elt.id === "poll";
    if (status === 401 || (poll && (status >= 400 || readerIsBusy()))) detail.shouldSwap = false;
    showOffline(poll && status >= 400);
    unfolded = [...document.querySelectorAll("details[id][open]")].map(({ id }) => id);
  });
  for (const name of ["sendError", "timeout"]) {
    onHTMX(name, ({ elt }) => {
      showOffline(true);
      // The menus go back to the filters that the rows have.
      if (elt.matches("form.filters")) elt.reset();
    });
  }
  onHTMX("afterSwap", () => {
    for (const id of unfolded) document.getElementById(id)?.toggleAttribute("open", true);
    enhance();
  });
  enhance();
})();
