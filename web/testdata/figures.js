// @ts-check
// Follows every linked figure from some pages on, as a script in the browser.
// It leaves out pages whose query contradicts `only`.
// Its value is a function. The test polls window.outcome for the result.
(/** @type {string[]} */ starts, /** @type {Record<string, string>} */ only) => {
  const PAGES = ["/", "/model", "/tools", "/tool", "/field", "/run", "/compare"];
  /** @type {string[]} */
  const faults = [];
  /** @type {Record<string, number>} */
  const followed = {};
  const seen = new Set();
  /** @type {(() => Promise<void>)[]} */
  const queue = [];

  /** @param {string} address @returns {Promise<string>} */
  async function open(address) {
    const response = await fetch(address);
    if (!response.ok) faults.push(`${address} answers ${response.status}`);
    return response.text();
  }

  /** @param {string | undefined} text @returns {number[]} */
  const numbers = (text) => (text?.match(/\d[\d,]*/g) ?? []).map((digits) => +digits.replaceAll(",", ""));

  /** What a link says: k of n, a count as n, or nothing. @param {Element} link @returns {{k?: number, n?: number}} */
  function claim(link) {
    const text = link.textContent?.replaceAll(",", "") ?? "";
    const rate = text.match(/(\d+)\/(\d+)\s*$/) ?? text.match(/(\d+) of (\d+) 95% interval/);
    return rate ? { k: +rate[1], n: +rate[2] } : { n: numbers(text)[0] };
  }

  /** @param {string} from @param {string} address @param {{k?: number, n?: number}} said @returns {Promise<void>} */
  async function check(from, address, said) {
    // Parsing thousands of lists would take most of the test's time.
    const list = await open(address);
    const total = numbers(list.match(/id="total">([^<]*)/)?.[1]), [k] = numbers(list.match(/id="in-k">([^<]*)/)?.[1]);
    const shares = [...list.matchAll(/class="share-of-figure[^>]*><b>([^<]*)/g)].map((cell) => numbers(cell[1])[0]);
    const rows = list.split('<a class="trial"').length - 1, whole = !list.includes('rel="next"');
    const agrees = total[0] === said.n && (said.k === undefined || k === said.k) && !shares.includes(0) &&
      (!whole || (rows === total.at(-1) && (total.length === 1 || shares.reduce((a, b) => a + b, 0) === said.n)));
    if (!agrees) faults.push(`${from} says ${JSON.stringify(said)}, but ${address} has ${total.join(" in ")}, k ${k}, ${rows} rows`);
    for (const filter of new URL(address, location.href).searchParams.keys()) followed[filter] = (followed[filter] ?? 0) + 1;
  }

  /** @param {string} key @param {() => Promise<void>} job @returns {void} */
  function once(key, job) {
    if (!seen.has(key)) queue.push(job);
    seen.add(key);
  }

  /** @param {string} address @returns {Promise<void>} */
  async function visit(address) {
    const page = new DOMParser().parseFromString(await open(address), "text/html");
    for (const link of page.querySelectorAll("main a[href^='/']")) {
      const target = new URL(link.getAttribute("href") ?? "", location.href), said = claim(link);
      if (target.pathname === "/trials" && said.n !== undefined) {
        once(JSON.stringify([target.search, said]), () => check(address, target.pathname + target.search, said));
      } else if (PAGES.includes(target.pathname) && Object.entries(only).every(([key, value]) => (target.searchParams.get(key) ?? value) === value)) {
        // These change no figure that another page does not have.
        for (const key of ["last", "label", "rate"]) target.searchParams.delete(key);
        const next = target.pathname + target.search;
        once(next, () => visit(next));
      }
    }
  }

  for (const start of starts) once(start, () => visit(start));
  (async () => {
    while (queue.length > 0) await Promise.all(queue.splice(0, 6).map((job) => job()));
    Object.assign(window, { outcome: { faults, followed } });
  })().catch((error) => Object.assign(window, { outcome: { faults: [String(error)], followed } }));
  return true;
};
