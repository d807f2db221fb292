"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];

// The page reads well without this script; only its controls need it.
for (const control of all(".scripted")) control.hidden = false;

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
});

for (const button of all(".copy")) {
  button.addEventListener("click", async () => {
    const source = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(source);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// On a narrow screen, the first difference may lie past the edge of its row.
for (const card of all(".finding")) {
  const reveal = () => {
    const cell = card.open && card.querySelector(".differs");
    if (!cell) return;
    const row = cell.closest(".scroll");
    const overhang = cell.offsetLeft + cell.offsetWidth - row.clientWidth;
    if (overhang > 0) row.scrollLeft = Math.min(overhang + 40, cell.offsetLeft - row.querySelector("th").offsetWidth);
  };
  card.addEventListener("toggle", reveal);
  reveal();
}

function offerFilters(search) {
  const choosers = all("[data-filter]");
  const findings = all(".finding");
  // Not the text for a bug report: it names every version, and so would match too much.
  const texts = findings.map((card) =>
    [...card.querySelectorAll(":scope > :not(.aside)")].map((part) => part.textContent).join(" ").toLowerCase(),
  );

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    findings.forEach((card, index) => {
      const chosen = choosers.every(({ value, dataset }) => !value || card.dataset[dataset.filter] === value);
      card.hidden = !(chosen && words.every((word) => texts[index].includes(word)));
    });
    const shown = findings.filter((card) => !card.hidden).length;
    document.getElementById("shown").textContent =
      shown === findings.length ? "" : `Showing ${shown} of ${findings.length}.`;
  }
  for (const control of [search, ...choosers]) control.addEventListener("input", filter);
  addEventListener("pageshow", filter); // a browser may restore the controls' values

  let expanded = false;
  document.getElementById("expand").addEventListener("click", ({ target }) => {
    expanded = !expanded;
    for (const card of findings) card.open = expanded;
    target.textContent = expanded ? "Collapse all" : "Expand all";
  });

  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      search.focus();
    }
  });
}

const search = document.getElementById("search");
if (search) offerFilters(search);
