// Opens count tables. Users' text only ever reaches textContent.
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

// Each heading is [text, class], so that a missing value looks different from the text "missing".
function headings(place) {
  const [labels, others] = report.shared[place];
  const special = new Map([[null, "missing"], ["", "empty"]]);
  const named = labels.map((text) => (special.has(text) ? [special.get(text), "aside"] : [text]));
  return others ? [...named, [`${whole(others)} more`, "aside"]] : named;
}

// A table is stored one way only.
function countTable(tables, x, y) {
  const [down, across, counts] = tables[[y, x]] ?? [];
  return tables[[x, y]] ?? (counts && [across, down, transposed(counts)]);
}

const title = (x, y) => `${report.names[x]} \u2192 ${report.names[y]}`;

function strength(x, y) {
  const [figure, evidence] = report.measures[[x, y]] ?? [];
  return figure && `Strength ${figure} ${report.shared[evidence]}`;
}

function fill(element, corner, [x, y, counts]) {
  const totals = transposed(counts).map(sum);
  const head = add(add(element, "thead"), "tr");
  add(head, "th", corner, "aside");
  for (const heading of [...headings(y), ["All rows", "aside"]]) add(head, "th", ...heading);
  const body = add(element, "tbody");
  [...counts, totals].forEach((row, place) => {
    if (!sum(row)) return;
    const line = add(body, "tr");
    add(line, "th", ...(headings(x)[place] ?? ["All rows", "aside"]));
    row.forEach((n, column) => {
      const cell = add(line, "td", n ? whole(n) : "");
      if (!n) return;
      const share = n / sum(row);
      const excess = share - totals[column] / sum(totals);
      const colour = excess > 0 ? "43 131 201" : "234 128 44";
      add(cell, "small", `${(100 * share).toFixed(1)}%`);
      cell.style.background = `rgb(${colour} / ${0.6 * Math.abs(excess) ** 0.75})`;
    });
    add(line, "td", whole(sum(row)));
  });
}

function openPair(x, y, isRule = false) {
  const table = countTable(isRule ? report.ruleTables : report.tables, x, y);
  const measures = isRule ? "The values as they are, without missing ones." : strength(x, y);
  find("h2").textContent = title(x, y);
  find("#measures").textContent = measures ?? "This pair cannot be tested.";
  find("#reverse").onclick = () => openPair(y, x, isRule);
  find("#key").hidden = !table;
  find("#too-large").hidden = !!table || !measures;
  find("table").replaceChildren();
  if (table) fill(find("table"), `${report.names[x]} \u2193 ${report.names[y]} \u2192`, table);
  if (!dialog.open) dialog.showModal();
  find(".scrolls").scrollTo(0, 0);
}

document.querySelector("main").onclick = ({ target }) => {
  const opener = target.closest("[data-pair]");
  if (opener) openPair(...opener.dataset.pair.split(","), "rule" in opener.dataset);
};
document.getElementById("grid")?.addEventListener("mouseover", ({ target, currentTarget }) => {
  const pair = target.dataset.pair?.split(",");
  currentTarget.parentElement.title = pair ? `${title(...pair)}. ${strength(...pair)}` : "";
});
// A notebook's frame may not submit forms, so the button does the work.
for (const form of document.forms) {
  form.hidden = false;
  form.querySelector("button").onclick = (event) => {
    event.preventDefault();
    openPair(form.elements.x.value, form.elements.y.value);
  };
}
find("#close").onclick = () => dialog.close();
dialog.onclick = ({ target }) => target === dialog && dialog.close();
