// Sortable tables, choices, and one benchmark at a time. Without this script the page shows all benchmarks.

function sortBy(head) {
  const order = { ascending: "descending", descending: "ascending" }[head.ariaSort] ?? head.dataset.first;
  for (const other of head.parentElement.cells) other.ariaSort = null;
  head.ariaSort = order;
  const body = head.closest("table").tBodies[0];
  const value = (row) => row.cells[head.cellIndex].dataset.value;
  const compare = head.classList.contains("number") ? (a, b) => a - b : (a, b) => a.localeCompare(b);
  const sign = order === "ascending" ? 1 : -1;
  // A missing figure stays last, whichever way the rest go.
  const rows = [...body.rows].sort(
    (a, b) => (value(a) === "") - (value(b) === "") || sign * compare(value(a), value(b)),
  );
  body.append(...rows);
}

for (const head of document.querySelectorAll(".sortable th[data-first]")) {
  head.addEventListener("click", () => sortBy(head));
}

for (const choice of document.querySelectorAll(".choice")) {
  const options = choice.parentElement.querySelectorAll(".option");
  const show = () => options.forEach((option, place) => (option.hidden = place !== choice.control.selectedIndex));
  choice.addEventListener("change", show);
  addEventListener("pageshow", show); // a browser may bring the last choice back
  choice.hidden = false;
}

const benchmarks = [...document.querySelectorAll(".benchmark")];

function showBenchmark() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  const shown = target?.closest(".benchmark") ?? benchmarks[0];
  document.querySelectorAll(".tabs a").forEach((tab, place) => {
    benchmarks[place].hidden = benchmarks[place] !== shown;
    tab.ariaCurrent = String(benchmarks[place] === shown);
  });
  if (target === shown) document.querySelector(".tabs").scrollIntoView();
  else target?.scrollIntoView();
}

addEventListener("hashchange", showBenchmark);
showBenchmark();
