// @ts-check
// Draws rates across runs. Names come from users, so they are only ever set as text.

/**
 * @typedef {[k: number, n: number, low: number, high: number]} Point Bounds are in percent.
 * @typedef {{id: string, name: string, date: string, mark?: string, changes?: string[], diff?: string}} TrendRun
 * @typedef {{runs: TrendRun[], series: {name: string, points: (Point|null)[]}[], link: string}} Trend
 */

const drawTrends = (() => {
  const uPlot = /** @type {any} */ (window).uPlot;
  /** Beyond this many runs in view, points and intervals are left to the tooltip. */
  const SPARSE = 32;
  /** @type {(() => void)[]} */
  let undo = [];
  /** The lines that the reader has switched on or off, kept across reloads in place. @type {Map<string, boolean>} */
  const chosen = new Map();

  /** @param {string} tag @param {string} className @param {string} [text] @returns {HTMLElement} */
  function element(tag, className, text = "") {
    return Object.assign(document.createElement(tag), { className, textContent: text });
  }

  /** @param {HTMLElement} host @returns {void} */
  function draw(host) {
    /** @type {Trend} */
    const trend = JSON.parse(host.dataset.trend ?? "");
    const keys = [...(host.parentElement?.querySelectorAll(".series") ?? [])];
    const looks = keys.map((key) => getComputedStyle(/** @type {Element} */ (key.querySelector("line"))));
    const { color: ink, borderTopColor: rule, fontFamily } = getComputedStyle(host);
    const font = `11px ${fontFamily}`;
    const tip = element("div", "tip");
    const marks = element("div", "marks");
    const size = () => ({ width: host.clientWidth, height: host.clientHeight });
    const sparse = (/** @type {any} */ plot) => plot.scales.x.max - plot.scales.x.min <= SPARSE;

    /** Draws intervals, and a link to the diff where something changed. @param {any} plot @returns {void} */
    function annotate(plot) {
      const { ctx, bbox } = plot;
      const px = devicePixelRatio;
      /** @type {(x: number, from: number, to: number) => void} */
      const upright = (x, from, to) => {
        ctx.beginPath();
        ctx.moveTo(x, from);
        ctx.lineTo(x, to);
        ctx.stroke();
      };
      const shown = trend.series.map((_, s) => s).filter((s) => plot.series[s + 1].show);
      let free = 0;
      marks.replaceChildren();
      ctx.save();
      trend.runs.forEach((run, i) => {
        if (i < plot.scales.x.min || i > plot.scales.x.max) return;
        const x = plot.valToPos(i, "x", true);
        if (run.mark) {
          Object.assign(ctx, { strokeStyle: ink, lineWidth: px, globalAlpha: 0.5 });
          ctx.setLineDash([2 * px, 3 * px]);
          upright(x, bbox.top, bbox.top + bbox.height);
          if (x > free) {
            const link = Object.assign(element("a", "", run.mark), { href: run.diff, title: run.changes?.join("; ") });
            link.style.left = x / px + "px";
            marks.append(link);
            free = x + (8 * run.mark.length + 8) * px;
          }
        }
        ctx.setLineDash([]);
        if (!sparse(plot)) return;
        shown.forEach((s, slot) => {
          const point = trend.series[s].points[i];
          if (!point) return;
          Object.assign(ctx, { strokeStyle: looks[s].stroke, lineWidth: 2 * px, globalAlpha: 0.3 });
          const offset = (slot - (shown.length - 1) / 2) * 2.5 * px;
          upright(x + offset, plot.valToPos(point[2], "y", true), plot.valToPos(point[3], "y", true));
        });
      });
      ctx.restore();
    }

    /** @param {any} plot @returns {void} */
    function explain(plot) {
      const { idx, left } = plot.cursor;
      tip.hidden = idx == null;
      if (idx == null) return;
      const run = trend.runs[idx];
      tip.replaceChildren(element("b", "", run.name));
      trend.series.forEach(({ name, points }, s) => {
        const point = points[idx];
        if (!point || !plot.series[s + 1].show) return;
        const [k, n, low, high] = point;
        const line = element("div", "", `${name}: ${((100 * k) / n).toFixed(1)}% (${low}–${high}), ${k}/${n}`);
        line.prepend(/** @type {Element} */ (keys[s].querySelector("svg")).cloneNode(true));
        tip.append(line);
      });
      for (const change of run.changes ?? []) tip.append(element("div", "muted", change));
      tip.classList.toggle("left", left > plot.over.clientWidth / 2);
    }

    const axis = { stroke: ink, font, ticks: { show: false }, grid: { stroke: rule, width: 1 } };
    const plot = new uPlot(
      {
        ...size(),
        padding: [20, 16, 0, 0],
        legend: { show: false },
        cursor: { y: false, drag: { dist: 8 } },
        scales: {
          x: { time: false, range: (/** @type {any} */ _, /** @type {number} */ min, /** @type {number} */ max) => [min - 0.25, max + 0.25] },
          y: { range: [0, 100] },
        },
        axes: [
          {
            ...axis, size: 28, space: 84, grid: { show: false }, incrs: [1, 2, 5, 10, 20, 30, 60, 120, 365],
            values: (/** @type {any} */ _, /** @type {number[]} */ ticks) => ticks.map((i) => trend.runs[i]?.date ?? ""),
          },
          { ...axis, size: 44, splits: [0, 25, 50, 75, 100], values: (/** @type {any} */ _, /** @type {number[]} */ ticks) => ticks.map((v) => v + "%") },
        ],
        series: [
          {},
          ...trend.series.map(({ name }, s) => ({
            show: chosen.get(name) ?? keys[s].getAttribute("aria-pressed") === "true",
            stroke: looks[s].stroke,
            spanGaps: true,
            width: trend.runs.length > 3 * SPARSE ? 1.25 : 2,
            dash: (looks[s].strokeDasharray.match(/[\d.]+/g) ?? []).map((length) => +length * devicePixelRatio),
            // A point with no neighbour has no line, so it is drawn even in a crowd.
            points: {
              size: 6, fill: looks[s].stroke, show: true,
              filter: (/** @type {any} */ self) => sparse(self) ? null
                : trend.series[s].points.flatMap((point, i, all) => (point && !all[i - 1] && !all[i + 1] ? [i] : [])),
            },
          })),
        ],
        hooks: { drawAxes: [annotate], setCursor: [explain] },
      },
      [trend.runs.map((_, i) => i), ...trend.series.map(({ points }) => points.map((point) => point && (100 * point[0]) / point[1]))],
      host,
    );
    tip.hidden = true;
    plot.over.append(tip);
    host.append(marks);

    // A click opens the run, unless it is the first half of the double click that undoes a zoom.
    // A finger cannot hover, so its first tap on a run only shows the tooltip.
    let opening = 0, touched = false, tapped = -1;
    plot.over.addEventListener("pointerdown", (/** @type {PointerEvent} */ event) => (touched = event.pointerType === "touch"));
    plot.over.addEventListener("click", (/** @type {MouseEvent} */ event) => {
      clearTimeout(opening);
      if (touched) {
        const before = tapped, box = plot.over.getBoundingClientRect();
        plot.setCursor({ left: event.clientX - box.left, top: event.clientY - box.top });
        if ((tapped = plot.posToIdx(event.clientX - box.left)) !== before) return;
      }
      const run = trend.runs[plot.cursor.idx];
      if (!run || event.detail > 1) return;
      const address = new URL(trend.link, location.href);
      address.searchParams.set("run", run.id);
      opening = setTimeout(() => location.assign(address), 300);
    });
    keys.forEach((key, s) => {
      key.setAttribute("aria-pressed", String(plot.series[s + 1].show));
      /** @type {HTMLElement} */ (key).onclick = () => {
        const show = !plot.series[s + 1].show;
        chosen.set(trend.series[s].name, show);
        key.setAttribute("aria-pressed", String(show));
        plot.setSeries(s + 1, { show });
      };
    });

    const watcher = new ResizeObserver(() => plot.setSize(size()));
    watcher.observe(host);
    undo.push(() => {
      watcher.disconnect();
      plot.destroy();
      marks.remove();
    });
  }

  /** Draws every chart afresh, in the colours of the present theme. @returns {void} */
  return () => {
    for (const step of undo) step();
    undo = [];
    for (const host of document.querySelectorAll("[data-trend]")) draw(/** @type {HTMLElement} */ (host));
  };
})();
