import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { cleanText } from "../../text/cleaning.ts";

test("removes markup, entities, invisible characters and spare white space", () => {
  for (const [dirty, clean] of [
    ["\ufeffperche\u0301\u200b  co\u00adsì\u0000\u200d", "perché così"],
    [" a\t\u00a0b \r\n\r\n c\rd\u2028e ", "a b\nc\nd\ne"],
    ['<P class="x">Un <b>gat</b>to</P><p>due<br/>tre <a href=/x?a=1 hidden>qui</a>.', "Un gatto\ndue\ntre qui."],
    ["a<script>if (x<1) y()</script><!-- b --><style>p{}</style>c<td>d</td>", "a c d"],
    ["citt&agrave; &#8220;x&#x201D;&nbsp;&amp;amp; &lt;i&gt;y&lt;/i&gt;", "città “x” & y"],
    ["\x93Addio dell\x92Inter\x94 \x96 5 \x80\x81", "“Addio dell’Inter” – 5 €"],
    ["\x93Addio\x85\x94 \xc3\x92", "“Addio\n” Ã"],
    ["a\ud800b", "a\ufffdb"],
  ]) {
    assert.equal(cleanText(dirty), clean);
  }
});

test("keeps what only looks like markup", () => {
  const texts = [
    "a < b",
    "a<b and c>d",
    "<unk> <n>",
    "AT&T",
    "?a=1&copy=2",
    "<a@b.it>",
    "&foo;",
    "👩‍🔬",
    "می‌روم",
    "a\nb",
  ];
  for (const text of texts) assert.equal(cleanText(text), text);
});

test("cleaning twice changes nothing more", async () => {
  const piece = fc.constantFrom(
    ..."<|>|b|<p>|&|amp;|lt;|gt;|&#8203;| |\n|e|\u0301|\u200b|\u200d|😀|\u2000|\u0085".split("|"),
  );
  await fc.assert(
    fc.property(fc.array(piece, { maxLength: 20 }), (pieces) => {
      const once = cleanText(pieces.join(""));
      assert.equal(cleanText(once), once);
    }),
    { numRuns: 5000, seed: 1 },
  );
});
