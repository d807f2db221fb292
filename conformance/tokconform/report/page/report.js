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

// Labels, buttons, commands and the glossary are alike on every card, so they would match too much.
const UNSEARCHED = "dt, th, .copyable, .aside, .meaning, .label, .trace .stage, .trace em";

// Returns a test of whether a card says a word. The card spells an invisible character as an
// escape, so its raw text is searched too, and a lone character is looked up in its ranges.
function wordTest(card) {
  const copy = card.cloneNode(true);
  for (const part of copy.querySelectorAll(UNSEARCHED)) part.remove();
  const { text, ranges } = JSON.parse(card.dataset.hidden);
  const said = `${copy.textContent} ${text}`.toLowerCase();
  const inRanges = (point) => ranges.some(([first, last]) => first <= point && point <= last);
  return (word) => said.includes(word.toLowerCase()) || ([...word].length === 1 && inRanges(word.codePointAt(0)));
}

// The address ends like "#findings?vocabulary=gpt2", so a reload or a shared link keeps the filters.
// They follow the "#", since a link to a stored artifact may be signed together with its query.
function readAddress() {
  const [section, query] = location.hash.slice(1).split("?");
  return { section, values: Object.fromEntries(new URLSearchParams(query)) };
}

function offerFilters(search) {
  const choosers = all("select[data-filter]");
  const controls = [search, ...choosers];
  const clear = document.getElementById("clear");
  const findings = all(".finding");
  const links = all(".to-findings");
  const says = findings.map(wordTest);
  const valuesOf = (card, field) =>
    ["cause", "vocabulary"].includes(field) ? JSON.parse(card.dataset[field]) : [card.dataset[field]];

  // Every entry of the history that this page has seen has a state, and a new one has none.
  function writeAddress() {
    const chosen = controls.filter(({ value }) => value).map(({ value, dataset }) => [dataset.filter, value]);
    const hash = readAddress().section + (chosen.length ? `?${new URLSearchParams(chosen)}` : "");
    const address = new URL(location);
    address.hash = hash;
    history.replaceState(history.state ?? {}, "", address);
  }

  function filter() {
    const words = search.value.split(" "); // not \s, which would swallow U+00A0 and U+FEFF
    findings.forEach((card, index) => {
      const chosen = choosers.every(({ value, dataset }) => !value || valuesOf(card, dataset.filter).includes(value));
      card.hidden = !(chosen && words.every(says[index]));
    });
    const shown = findings.filter((card) => !card.hidden);
    document.getElementById("shown").textContent =
      shown.length === findings.length ? "" : `Showing ${shown.length} of ${findings.length}.`;
    clear.disabled = controls.every((control) => !control.value);
    writeAddress();
    return shown;
  }
  for (const control of controls) control.addEventListener("input", filter);

  // Sets each control to the value that is given for its field, and empties the others.
  function showOnly(values) {
    for (const control of controls) control.value = values[control.dataset.filter] ?? "";
    for (const chooser of choosers) if (!chooser.value) chooser.value = ""; // it lacks that option
    return filter();
  }
  clear.addEventListener("click", () => {
    showOnly({});
    search.focus();
  });

  links.forEach((link, index) => {
    // A click on the link, or Enter, bubbles up to its row or cell.
    link.closest(".leads").addEventListener("click", (event) => {
      event.preventDefault();
      history.replaceState({ link: index }, ""); // Back returns to this link
      history.pushState({}, "", "#findings");
      const shown = showOnly(link.dataset);
      for (const card of shown) card.open = true;
      document.getElementById("findings").scrollIntoView();
      shown[0].querySelector("summary").focus({ preventScroll: true });
    });
  });

  function followAddress() {
    const { section, values } = readAddress();
    const isNew = history.state === null;
    const hasFilters = Object.keys(values).length > 0;
    if (isNew && !hasFilters) return filter(); // a link to a section keeps the filters as they are
    showOnly(values);
    if (isNew) document.getElementById(section)?.scrollIntoView();
    // The browser restores the scroll position after this, and may move the focus as it does.
    const link = links[history.state.link];
    if (link) setTimeout(() => link.focus());
  }
  addEventListener("popstate", followAddress);
  addEventListener("pageshow", followAddress);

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
