/** The codes by which multilingual models name languages. */
import { InputError } from "../../schemas/errors.ts";

/** In the order of their ids. */
export const MBART_CODES =
  `ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV
  my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN`.split(/\s+/);

export const MBART_50_CODES = MBART_CODES.concat(
  `af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN
  th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI`.split(/\s+/),
);

/** "it" for "it", "it_IT", "it-CH", "ita" and ">>ita<<". */
function findLanguage(code: string): string {
  const letters = /^(?:>>)?([a-z]{2,3})(?![a-z])/i.exec(code)?.[1];
  return letters ? new Intl.Locale(letters).language : code;
}

/** The one of `codes` that `language` means. Of several, as >>pt<< and >>pt_BR<< are, the shortest. */
export function findCode(codes: readonly string[], language: string, folder: string): string {
  const wanted = findLanguage(language);
  const code =
    codes.find((code) => code === language || code === `>>${language}<<`) ??
    codes.filter((code) => findLanguage(code) === wanted).sort((a, b) => a.length - b.length)[0];
  if (code) return code;
  throw new InputError({
    message: `The model in ${folder} has no code for the language "${language}". Choose one of ${codes.join(", ")}, or another model.`,
  });
}
