// Search results quote a page's text, in which formulas are still TeX.
const LETTERS = { alpha: "α", delta: "δ", Delta: "Δ", lambda: "λ", sigma: "σ", tau: "τ", theta: "θ", varepsilon: "ε", zeta: "ζ" };

function readable(formula) {
  const text = formula.trim().slice(2, -2).replace(/\\([A-Za-z]+)/g, (command, name) => LETTERS[name] ?? command);
  return /[\\{}^]/.test(text) ? "…" : text.replaceAll("_", "");
}

function quoteProseInSearchResults() {
  const htmlToText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    page.querySelectorAll(".cell_input, details.hide, .cell_output .output").forEach((code) => code.closest("p") || code.remove());
    page.querySelectorAll(".math").forEach((each) => (each.textContent = each.matches("div") ? " … " : readable(each.textContent)));
    return htmlToText(page.documentElement.outerHTML, anchor);
  };
}

// On a phone a figure is wider than the page, so that its labels can be read. A button shows the whole of it.
function addZoomButton(image) {
  const frame = Object.assign(document.createElement("div"), { className: "wide-figure", tabIndex: 0 });
  const button = Object.assign(document.createElement("button"), { className: "zoom", type: "button" });
  const name = () => (button.textContent = frame.matches(".whole") ? "Enlarge" : "Swipe sideways, or tap here to see it whole");
  image.replaceWith(frame);
  frame.append(image);
  frame.after(button);
  name();
  button.addEventListener("click", () => {
    frame.classList.toggle("whole");
    name();
  });
}

document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search !== "undefined") quoteProseInSearchResults();
  document.querySelectorAll("article .cell_output img:not(.slider img, .animation img)").forEach((image) => {
    addZoomButton(image.closest("a") ?? image);
  });
});
