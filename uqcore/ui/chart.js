// Draws a Plotly figure in place, and reports the `customdata` of a clicked point.
let loading;

function plotly() {
  loading ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: "plotly.min.js", onerror: reject });
    script.onload = () => resolve(window.Plotly);
    document.head.append(script);
  });
  return loading;
}

// Where only the points of lines and markers have moved, the axes need not be drawn again, which is most of the work.
function allButPoints({ data, layout }) {
  const movable = data.every((trace) => !trace.type) && layout.xaxis?.range && layout.yaxis?.range;
  return movable && JSON.stringify([data.map(({ x, y, ...rest }) => rest), layout]);
}

async function draw(plot, setTriggerValue) {
  const Plotly = await plotly();
  if (plot.drawn === plot.json) return;
  plot.drawn = plot.json;
  const figure = JSON.parse(plot.json);
  const [first, before] = [!plot.layout, plot.fixed];
  plot.fixed = allButPoints(figure);
  if (plot.fixed && plot.fixed === before) {
    const atOnce = { mode: "immediate", frame: { duration: 0, redraw: false }, transition: { duration: 0 } };
    return Plotly.animate(plot, { data: figure.data.map(({ x, y }) => ({ x, y })) }, atOnce);
  }
  Object.assign(figure.layout, { width: plot.clientWidth, font: { family: getComputedStyle(plot).fontFamily, size: 12 } });
  const staticPlot = figure.data.every((trace) => trace.hoverinfo === "skip");
  await Plotly.react(plot, figure.data, figure.layout, { displayModeBar: false, staticPlot });
  if (!first) return;
  plot.on("plotly_click", ({ points }) => points[0].customdata != null && setTriggerValue("clicked", points[0].customdata));
  const watcher = new ResizeObserver(() => {
    if (!plot.isConnected) return watcher.disconnect(), Plotly.purge(plot);
    if (plot.clientWidth && plot.clientWidth !== plot.layout.width) Plotly.relayout(plot, { width: plot.clientWidth });
  });
  watcher.observe(plot);
}

export default function ({ data, parentElement, setTriggerValue }) {
  const plot = parentElement.querySelector(".uq-chart");
  if (plot.json === data.figure) return;
  plot.json = data.figure;
  plot.style.height = `${data.height}px`;
  plot.setAttribute("aria-label", data.alt);
  // One drawing at a time, so that an old figure never ends on top of a newer one.
  const latest = () => draw(plot, setTriggerValue);
  plot.queue = (plot.queue ?? plotly()).then(latest, latest);
}
