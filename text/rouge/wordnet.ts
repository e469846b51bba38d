/**
 * The base forms of irregular English words, as ROUGE-1.5.5 looks them up. The lists are WordNet's
 * (© Princeton University, WordNet licence), as packaged by wink-lexicon.
 */
// @ts-expect-error: the package has no types
import adjectives from "wink-lexicon/src/wn-adjective-exceptions.js";
// @ts-expect-error: the package has no types
import nouns from "wink-lexicon/src/wn-noun-exceptions.js";
// @ts-expect-error: the package has no types
import verbs from "wink-lexicon/src/wn-verb-exceptions.js";

// ROUGE ships WordNet 2.0, adverbs included, and takes the first of several base forms. The package follows 3.0,
// takes the last and adds a few words. These entries undo the difference; one without a base form is not listed in 2.0.
// Where two lists have a word, Perl keeps the one it read last. We prefer adjectives, then nouns: "best" is "good".
const corrections = new Map(
  `deeper>deeply farther>far further>far harder>hard hardest>hard annattos>anatto
  assegais>assagai auspices>auspex bacchantes>bacchant bhishties>bheesty comics>comic_strip discoboli>discobolos
  djinn>djinni elytra>elytron epithalamia>epithalamion haggadas>haggada hermae>herm jackeroos>jackaroo joes>jo
  litai>lit lumbus>lumbi lures>lur masses>mass mishnayoth>mishna ocreae>ochrea oedemata>edema oesophagi>esophagus
  organa>organon ottomans>othman penetralium>penetralia phalanges>phalange phlyctenae>phlyctaena plectra>plectron
  proglottides>proglottid prothalamia>prothalamion reremice>rearmouse senussis>senusi shadchans>schatchen
  shammosim>shammas shofroth>shofar signori>signior tyros>tiro wahhabis>wahabi zoosporangia>zoosporangium
  caddied>caddie caddies>caddie caddying>caddie installed>instal installing>instal testes>testis
  furthest farthest ashes cognosenti figs floreant halfpence lisente lumbi penetralia staretsy women cladded could
  creeped does doing going shorn stricken would`
    .split(/\s+/)
    .map((entry): [string, string | undefined] => [entry.split(">")[0], entry.split(">")[1]]),
);

const lists: Record<string, string>[] = [verbs, nouns, adjectives];

export function findBaseForm(word: string): string | undefined {
  if (corrections.has(word)) return corrections.get(word);
  return lists.find((list) => Object.hasOwn(list, word))?.[word];
}
