// Shows the frame that the sliders point to. Every number in it was computed in Python.
for (const figure of document.querySelectorAll(".explorer")) {
  const { labels, frames, parts } = JSON.parse(figure.querySelector("script").textContent);
  const sliders = [...figure.querySelectorAll("input")];
  const plots = figure.querySelectorAll(".plot");
  // A static plot takes no touches, so a swipe over it scrolls the page.
  const config = { responsive: true, staticPlot: true };
  const size = 0.88 * parseFloat(getComputedStyle(document.documentElement).fontSize);
  const look = {
    font: { family: "system-ui, sans-serif", size, color: "#1b1f24" },
    margin: { l: 4 * size, r: size, t: 2.6 * size, b: 8.5 * size },
    dragmode: false,
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom", font: { size } },
  };
  const show = () => {
    let index = 0;
    sliders.forEach((slider, k) => {
      const label = labels[k][slider.valueAsNumber];
      index = index * labels[k].length + slider.valueAsNumber;
      slider.parentNode.querySelector("output").textContent = label;
      slider.setAttribute("aria-valuetext", label);
    });
    figure.querySelector(".readout").textContent = frames[index].readout;
    frames[index].panels.forEach((panel, k) => {
      // Plotly writes into what it is given.
      const [layout, ...traces] = structuredClone(panel.map((part) => parts[part]));
      Plotly.react(plots[k], traces, { ...structuredClone(look), ...layout }, config);
    });
  };
  figure.addEventListener("input", show);
  addEventListener("pageshow", show); // after Back, a browser may put the sliders where they were
  show();
  matchMedia("print").addEventListener("change", () => plots.forEach((plot) => Plotly.relayout(plot, { autosize: true })));
}
