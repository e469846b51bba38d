/** The example browser. It makes nodes from data and never parses text as markup. */
export const script = String.raw`
const holder = document.getElementById("example-data");
if (holder) {
  const sets = JSON.parse(holder.textContent);
  const [setMenu, systemMenu, orderMenu, place, view] = ["set", "system", "order", "place", "view"].map((name) => document.getElementById("example-" + name));
  let at = 0;
  // A child may be a list, since a long article has more parts than a call may have arguments.
  const make = (tag, properties, ...children) => {
    const node = Object.assign(document.createElement(tag), properties);
    for (const child of children.flat()) node.append(child);
    return node;
  };
  const findWords = (text) => [...text.matchAll(/[\p{L}\p{N}]+/gu)];
  const listTrigrams = (words) => words.slice(2).map((_, first) => words.slice(first, first + 3).join(" ").toLowerCase());

  const collectTrigrams = (text) => new Set(listTrigrams(findWords(text)));

  // Marks each run of three words or more that the other text has too.
  function markCopied(text, shared) {
    const [words, spans] = [findWords(text), []];
    listTrigrams(words).forEach((trigram, first) => {
      if (!shared.has(trigram)) return;
      const end = words[first + 2].index + words[first + 2][0].length;
      if (spans.at(-1)?.[1] > words[first].index) spans.at(-1)[1] = end;
      else spans.push([words[first].index, end]);
    });
    const marked = spans.flatMap(([start, end], n) => [text.slice(spans[n - 1]?.[1] ?? 0, start), make("mark", {}, text.slice(start, end))]);
    return [...marked, text.slice(spans.at(-1)?.[1] ?? 0)];
  }

  function sortFor(system) {
    const by = orderMenu.selectedOptions[0].dataset.by ?? "score";
    const figure = ({ summaries }) => summaries[system][by] ?? 0;
    return sets[setMenu.selectedIndex].examples.toSorted((a, b) => orderMenu.value * (figure(a) - figure(b)));
  }

  function show() {
    const { systems } = sets[setMenu.selectedIndex];
    const chosen = systemMenu.selectedIndex;
    const sorted = sortFor(chosen);
    at = (at + sorted.length) % sorted.length;
    const { id, sentences, reference, summaries } = sorted[at];
    const active = summaries[chosen];
    const [article, summarized] = [sentences.join(" "), active.text].map(collectTrigrams);
    const card = (title, detail, parts, ...below) => make("div", { className: "card" }, make("h4", {}, title + " ", make("small", {}, detail)), make("p", {}, parts), ...below);
    const listUnsupported = ({ checks = [] }) => checks.filter(({ supported }) => !supported);
    const evidence = listUnsupported(active).flatMap((check) => check.evidence);
    const marked = sentences.flatMap((sentence, n) => {
      const className = [active.chosen.includes(n) && "chosen", evidence.includes(n) && "evidence"].filter(Boolean).join(" ");
      return [make("span", { className }, markCopied(sentence, summarized)), " "];
    });
    const markChecked = ({ sentence, support, supported }) => [
      make("span", { className: supported ? "" : "unsupported", title: "Support " + support + " of 100" }, markCopied(sentence, article)),
      " ",
    ];
    const quoteEvidence = ({ sentence, support, evidence }) =>
      make(
        "blockquote",
        {},
        make("small", {}, "Support " + support + " of 100 for “" + sentence.replace(/^(.{40}\S*)\s.*/su, "$1…") + "”. " + (evidence.length ? "Closest in the article: " : "The article has none of its words.")),
        evidence.map((n) => sentences[n]).join(" … "),
      );
    const cards = summaries.map((summary, n) => {
      const { text, score, checks } = summary;
      const detail = "ROUGE-Lsum " + score.toFixed(1) + (checks ? ", faithfulness " + summary.faithfulness.toFixed(1) : "");
      const parts = checks?.length ? checks.flatMap(markChecked) : markCopied(text, article);
      return Object.assign(card(systems[n], detail, parts, ...(n === chosen ? listUnsupported(summary).map(quoteEvidence) : [])), {
        ariaPressed: String(n === chosen),
        onclick() {
          [systemMenu.selectedIndex, at] = [n, sortFor(n).indexOf(sorted[at])];
          show();
        },
      });
    });
    place.textContent = at + 1 + " of " + sorted.length;
    view.replaceChildren(card("Article", id, marked), make("div", {}, card("Reference", "", markCopied(reference, article)), ...cards));
  }

  const restart = () => ((at = 0), show());
  setMenu.append(...sets.map(({ name }) => new Option(name)));
  setMenu.onchange = () => {
    systemMenu.replaceChildren(...sets[setMenu.selectedIndex].systems.map((name) => new Option(name)));
    restart();
  };
  systemMenu.onchange = orderMenu.onchange = restart;
  for (const button of document.querySelectorAll("[data-move]")) button.onclick = () => ((at += Number(button.dataset.move)), show());
  setMenu.onchange();
}`;
