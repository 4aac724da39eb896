// Draws the figures and opens count tables. Users' text only ever reaches textContent.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const dialog = document.querySelector("dialog");
const find = (selector) => dialog.querySelector(selector);
const sum = (counts) => counts.reduce((total, n) => total + n, 0);
const transposed = (rows) => rows[0].map((_, place) => rows.map((row) => row[place]));
const whole = (n) => n.toLocaleString("en");

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(
    Object.assign(document.createElement(tag), { textContent: text, className }),
  );
}

// Each heading is [text, class], so that NULL looks different from the text "NULL".
function headings(labels, others) {
  const special = new Map([[null, "NULL"], ["", "empty"]]);
  const named = labels.map((text) => (special.has(text) ? [special.get(text), "aside"] : [text]));
  return others ? [...named, [`${whole(others)} more`, "aside"]] : named;
}

function countTable(x, y) {
  const stored = report.tables[`${x},${y}`] ?? report.tables[`${y},${x}`];
  if (!stored) return null;
  const sides = [
    headings(stored.x_labels, stored.x_others),
    headings(stored.y_labels, stored.y_others),
  ];
  return `${x},${y}` in report.tables
    ? [...sides, stored.counts]
    : [...sides.reverse(), transposed(stored.counts)];
}

function fill(table, x, y, [xHeadings, yHeadings, counts]) {
  const totals = transposed(counts).map(sum);
  const head = add(add(table, "thead"), "tr");
  add(head, "th", `${report.names[x]} \u2193  ${report.names[y]} \u2192`, "aside");
  for (const heading of [...yHeadings, ["All rows", "aside"]]) add(head, "th", ...heading);
  const body = add(table, "tbody");
  [...counts, totals].forEach((row, place) => {
    const line = add(body, "tr");
    add(line, "th", ...(xHeadings[place] ?? ["All rows", "aside"]));
    row.forEach((n, column) => {
      const share = n / sum(row);
      const cell = add(line, "td", n ? whole(n) : "");
      if (n) add(cell, "small", `${(100 * share).toFixed(1)}%`);
      const excess = share - totals[column] / sum(totals);
      const colour = excess > 0 ? "43 131 201" : "234 128 44";
      if (n) cell.style.background = `rgb(${colour} / ${0.6 * Math.abs(excess) ** 0.75})`;
    });
    add(line, "td", whole(sum(row)));
  });
}

function openPair(x, y) {
  find("h2").textContent = `${report.names[x]} \u2192 ${report.names[y]}`;
  find("#measures").textContent = report.measures[`${x},${y}`];
  find("#reverse").onclick = () => openPair(y, x);
  find("table").replaceChildren();
  const table = countTable(x, y);
  if (table) fill(find("table"), x, y, table);
  find("#key").hidden = !table;
  find("#too-large").hidden = !!table;
  if (!dialog.open) dialog.showModal();
}

for (const [id, { data, layout }] of Object.entries(report.figures)) {
  Plotly.newPlot(id, data, layout, { displayModeBar: false }).then((chart) =>
    chart.on("plotly_click", ({ points: [point] }) => {
      const pair = id === "heatmap" ? [point.y, point.x] : point.customdata?.split(",");
      if (pair && `${pair}` in report.measures) openPair(...pair);
    }),
  );
}
for (const button of document.querySelectorAll("[data-pair]")) {
  button.onclick = () => openPair(...button.dataset.pair.split(","));
}
find("#close").onclick = () => dialog.close();
dialog.onclick = ({ target }) => target === dialog && dialog.close();
