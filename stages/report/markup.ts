/** HTML from templates. Whatever is put into one is escaped, unless it came from one. */

export class Html {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

type Part = Html | string | number | false | undefined | readonly Part[];

function print(part: Part): string {
  if (part instanceof Html) return part.text;
  if (Array.isArray(part)) return part.map(print).join("");
  if (typeof part === "number") return String(Number(part.toFixed(2)));
  return String(part || "").replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

export const html = (strings: TemplateStringsArray, ...parts: Part[]): Html =>
  new Html(String.raw({ raw: strings }, ...parts.map(print)));
