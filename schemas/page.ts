/** A web page that has been asked for. Its body is in the page archive, under its digest. */
import * as Schema from "effect/Schema";

export const Page = Schema.Struct({
  /** Its normalised URL, after any redirects. */
  id: Schema.String,
  /** The SHA-256 of its body; null if there is no page. */
  digest: Schema.NullOr(Schema.String),
  /** Why there is no page: a short fixed phrase, such as "not found" or "disallowed by robots.txt". */
  failure: Schema.NullOr(Schema.String),
  /** The site's section in whose listing or feed it was found. */
  section: Schema.NullOr(Schema.String),
});
export type Page = typeof Page.Type;
