// Says when a table, a formula or some code goes on beyond its box.
const cues = new ResizeObserver((boxes) => {
  for (const { target: box } of boxes) {
    const ways = [];
    if (box.scrollWidth > box.clientWidth + 4) ways.push("sideways →");
    if (box.scrollHeight > box.clientHeight + 12) ways.push("down ↓");
    if (box.previousElementSibling?.matches(".cue")) box.previousElementSibling.remove();
    if (ways.length) box.insertAdjacentHTML("beforebegin", `<p class="cue">Scroll ${ways.join(" and ")}</p>`);
  }
});
document.querySelectorAll(".scroll, .formulas > div, .source pre").forEach((box) => cues.observe(box));

// Saves a figure as a slide, with the page's title above it and its caption below.
const [WIDE, HIGH, EDGE] = [1920, 1080, 48];

function linesOf(pen, text, size) {
  pen.font = `${size}px system-ui, sans-serif`;
  const lines = [""];
  for (const word of text.trim().split(/\s+/)) {
    if (pen.measureText(lines.at(-1) + word).width > WIDE - 2 * EDGE) lines.push("");
    lines[lines.length - 1] += word + " ";
  }
  return lines;
}

function write(pen, text, size, top) {
  const lines = linesOf(pen, text, size);
  lines.forEach((line, k) => pen.fillText(line, EDGE, top + 1.3 * size * (k + 0.8)));
  return 1.3 * size * lines.length;
}

function panelsOf(figure) {
  const panels = [...figure.querySelectorAll(".panels img, .plot")];
  return Promise.all(panels.map(async (panel) => {
    const image = new Image();
    const side = 30 * panel.layout?.font.size; // small, so that its text is large on the slide
    image.src = panel.src ?? await Plotly.toImage(panel, { format: "svg", width: side, height: side });
    await image.decode();
    return image;
  }));
}

function draw(pen, images, top, height) {
  const [w, h] = ["naturalWidth", "naturalHeight"].map((side) => Math.max(...images.map((i) => i[side])));
  const rows = (columns) => Math.ceil(images.length / columns);
  const scaleOf = (columns) => Math.min((WIDE - 2 * EDGE) / (columns * w), height / (rows(columns) * h));
  const columns = images.map((_, k) => k + 1).reduce((a, b) => (scaleOf(b) > scaleOf(a) ? b : a));
  const scale = scaleOf(columns);
  const [x, y] = [(WIDE - columns * w * scale) / 2, top + (height - rows(columns) * h * scale) / 2];
  images.forEach((image, k) => {
    const at = [x + (k % columns) * w * scale, y + Math.floor(k / columns) * h * scale];
    pen.drawImage(image, ...at, image.naturalWidth * scale, image.naturalHeight * scale);
  });
}

async function save(figure) {
  const text = (scope, selector) => [...(scope?.querySelectorAll(selector) ?? [])].map((e) => e.textContent);
  const section = figure.closest("section");
  const title = [...text(document, "h1"), ...text(section, "h2")].join(": ");
  const settings = text(figure, ".sliders span").map((each) => each + ".");
  const caption = [...settings, ...text(figure, ".readout, figcaption")].join(" ");

  const slide = Object.assign(document.createElement("canvas"), { width: WIDE, height: HIGH });
  const pen = slide.getContext("2d");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, WIDE, HIGH);
  pen.fillStyle = "#1b1f24";
  const top = EDGE + write(pen, title, 46, EDGE / 2);
  const bottom = HIGH - EDGE / 2 - 1.3 * 32 * linesOf(pen, caption, 32).length;
  write(pen, caption, 32, bottom);
  draw(pen, await panelsOf(figure), top, bottom - top - EDGE / 3);

  const page = decodeURIComponent(location.pathname.split("/").pop()).replace(/\.html?$/, "");
  const name = figure.dataset.name || `figure-${[...document.querySelectorAll("figure")].indexOf(figure) + 1}`;
  const download = [page, section?.id, name].filter(Boolean).join("-") + ".png";
  slide.toBlob((blob) => Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download }).click());
}

for (const button of document.querySelectorAll(".save")) {
  button.hidden = false;
  button.onclick = button.onauxclick = (event) => event.button < 2 && save(button.closest("figure"));
}
