// A row stays if it holds every word typed and has every tag chosen. Its words are those of `data-words`, or all.
for (const area of document.querySelectorAll("[data-filtered]")) {
  const bar = area.querySelector(".filter");
  const search = bar.querySelector("[type=search]");
  const rows = [...area.querySelectorAll("[data-row]")].map((element) => ({
    element,
    text: (element.querySelector("[data-words]") ?? element).textContent.toLowerCase(),
    tags: element.dataset.tags.split(" "),
  }));
  const apply = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const chosen = [...bar.querySelectorAll("select, input:checked")].map((input) => input.value).filter(Boolean);
    for (const { element, text, tags } of rows) {
      element.hidden = !(words.every((word) => text.includes(word)) && chosen.every((tag) => tags.includes(tag)));
    }
    bar.querySelector("output").value = `${rows.filter((row) => !row.element.hidden).length} of ${rows.length}`;
  };
  bar.addEventListener("input", apply);
  bar.hidden = false;
  apply();

  // A link must not lead to a row that is filtered out or folded away.
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    const row = link && document.getElementById(link.hash.slice(1))?.closest("[data-row]");
    if (!area.contains(row)) return;
    if (row.hidden) {
      for (const input of bar.querySelectorAll("input, select")) {
        if (input.type === "checkbox") input.checked = false;
        else input.value = "";
      }
      apply();
    }
    if (row.matches("details")) row.open = true;
  });
}
