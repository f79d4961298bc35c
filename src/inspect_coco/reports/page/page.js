"use strict";
const search = document.getElementById("search");
const wanted = document.getElementById("status");

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const row of document.querySelectorAll("tr[data-task]")) {
    const text = row.dataset.text.toLowerCase();
    const matches =
      ["", row.dataset.status].includes(wanted.value) && words.every((word) => text.includes(word));
    row.hidden = document.getElementById(row.dataset.task).hidden = !matches;
    shown += matches;
  }
  document.getElementById("none").hidden = shown > 0;
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) {
    target.hidden = false;
    target.open = true;
  }
}

search.addEventListener("input", filter);
wanted.addEventListener("input", filter);
document.addEventListener("click", (event) => reveal(event.target.hash ?? ""));
reveal(location.hash);
