/** Reads a page's or a feed's tags, within the limit on nesting. Each tag costs the parser as much as it lies deep. */
import { type Handler, Parser, type ParserOptions } from "htmlparser2";
import { limits } from "../../formats/limits.ts";

/** False if it stopped at a tag that lies too deep. */
export function readTags(markup: string, handler: Partial<Handler> = {}, options?: ParserOptions): boolean {
  let [depth, isWhole] = [0, true];
  const parser = new Parser(
    {
      ...handler,
      onopentagname() {
        if (++depth <= limits.markup) return;
        isWhole = false;
        parser.pause();
      },
      onclosetag(name, isImplied) {
        depth--;
        handler.onclosetag?.(name, isImplied);
      },
    },
    options,
  );
  parser.end(markup);
  return isWhole;
}
