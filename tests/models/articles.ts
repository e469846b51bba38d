/** Templated, model-written Italian articles whose summaries copy three facts from the text. */
import { createRandom } from "../../text/random.ts";

const TOWNS = [
  "Valdoro",
  "Pietralba",
  "Rivafonda",
  "Montecielo",
  "Lagoverde",
  "Castelvento",
  "Portosole",
  "Selvabruna",
];
const WORKS = ["museo", "teatro", "ponte", "mercato", "parco", "porto"];
const DAYS = ["lunedì", "martedì", "mercoledì", "giovedì", "venerdì"];
const FILLERS = [
  "I lavori sono durati più del previsto.",
  "L'opposizione ha chiesto di vedere i conti, perché la spesa è cresciuta.",
  "Alla cerimonia c'erano molte famiglie.",
  "La regione ha pagato metà dell'opera.",
];

export function writeArticles(count, seed) {
  const random = createRandom(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const fill = () => Array.from({ length: pick([0, 1, 2, 3]) }, () => pick(FILLERS));
  return Array.from({ length: count }, () => {
    const [town, work, day] = [pick(TOWNS), pick(WORKS), pick(DAYS)];
    return {
      source: [...fill(), `Il comune di ${town} ha inaugurato ${day} il nuovo ${work}.`, ...fill()].join(" "),
      target: `${town} ha un nuovo ${work}${day === "lunedì" ? "" : ` da ${day}`}.`,
    };
  });
}
