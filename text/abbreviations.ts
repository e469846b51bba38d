/** Abbreviations whose full stop need not end a sentence, by what may follow them. */
import type { Language } from "./language.ts";

/**
 * `leading` ones always have more after them ("dott. Rossi"). `numbering` ones are often also words, and count only
 * before a number ("art. 3"). A `title` is also a word or a month, and counts before a name too ("gen. Verdi").
 * `trailing` ones end a sentence when a capital follows ("ecc. Poi").
 */
export type AbbreviationKind = "leading" | "numbering" | "title" | "trailing";

type Lists = Partial<Record<AbbreviationKind, string>>;

// News quotes foreign names, so whatever is no word in any of the languages holds in all of them.
const shared: Lists = {
  leading: `mr mrs ms messrs dr prof st mt ft gov sen rep lt sgt capt cpl pvt maj adm cmdr supt det insp rev hon fr vs
    sig sigg sig.ra sig.na dott dott.ssa prof.ssa avv ing geom rag mons egr gent spett cfr ss
    sra srta sres dra dña lic excmo excma ilmo ilma rvdo rvda srs srtas dres avda sta sto ud uds vd e.g i.e p.ej p.es
    mme mlle mgr spc pfc sens reps revd profs proff avv.ti dr.ssa ill.mo ill.ma gent.mo gent.ma sig.ri`,
  numbering: `no nos nr num núm art artt pag pagg pág págs pp cap vol voll fig tab tel sez par op ca approx aprox
    jan feb febr mar apr aug sep sept oct nov dec gen mag giu lug ago set sett ott dic ene abr`,
  trailing: `etc ecc inc ltd corp co bros jr sr spa srl dept univ ave blvd rd calif fla mln mld lbs oz ph.d cit ndr coop`,
};

const particular: Record<Language, Lists> = {
  it: {
    leading: "on arch cav comm col ten cons dir pres prov reg lett es rif all.to d.lgs dlgs lgs p.zza v.le c.so",
    numbering: "all co tav min ord sent",
    title: `gen cap mar magg serg brig amm lgt isp sovr card vesc sac ass min sost proc segr sottosegr vicepres cancell
      resp coord rett amb gr uff comand dep psic vet fraz loc staz ist osp`,
    trailing: "ss segg sec cod civ pen proc ed fam soc kg",
  },
  es: {
    leading: "sr sras drs dres profa ee av gral tte arq pdte prov dpto admón ej cc jj ff",
    numbering: "apdo ext",
    title:
      "cap gen cnel cmte cdte sgto alte mtro mtra lcdo lcda ldo lda licda pbro hno hna dip gob pdta dir presb fdo vpte ayto ntra ntro",
    trailing: "cía hnos uu ee.uu aa oo ed dcha izq izda",
  },
  en: {
    leading: "gen col brig pres atty",
    numbering: "sec ch ext",
    title: "amb asst assoc cllr coun comm const cong dep dir hosp lieut",
    trailing: "assn est ariz colo conn mich minn okla tenn",
  },
};

const indexLists = (...all: Lists[]): Map<string, AbbreviationKind> =>
  new Map(
    all.flatMap((lists) =>
      (["trailing", "numbering", "title", "leading"] as const).flatMap((kind) =>
        (lists[kind]?.split(/\s+/) ?? []).map((word) => [word, kind] as const),
      ),
    ),
  );

const common = indexLists(shared);
const byLanguage = new Map(Object.entries(particular).map(([language, own]) => [language, indexLists(shared, own)]));

/** Those of any language. */
export const allAbbreviations: readonly string[] = [...indexLists(shared, ...Object.values(particular)).keys()];

/** `word` is in lower case, without its last full stop. */
export const findAbbreviation = (word: string, language: Language): AbbreviationKind | undefined =>
  (byLanguage.get(language) ?? common).get(word);
