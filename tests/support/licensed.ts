/** Files in the formats of the licensed corpora, around text of the tests' own. */
export function writeNitf({ id, date, abstract, paragraphs }) {
  const [year, month, day] = date.split("-").map(Number);
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE nitf SYSTEM "nitf-3-3.dtd">
<nitf><head><title>T</title>
<meta content="${day}" name="publication_day_of_month"/><meta content="${month}" name="publication_month"/>
<meta content="${year}" name="publication_year"/><meta content="Arts; Books" name="online_sections"/>
<docdata><doc-id id-string="${id}"/></docdata></head>
<body><body.head><hedline><hl1>Title ${id}</hl1></hedline>${abstract ? `<abstract><p>${abstract}</p></abstract>` : ""}</body.head>
<body.content><block class="lead_paragraph"><p>${paragraphs[0]}</p></block>
<block class="full_text">${paragraphs.map((text) => `\n  <p>${text}</p>`).join("")}</block></body.content></body></nitf>
`;
}

export const writeDocument = (number, body) =>
  `<DOC>\n<DOCNO> ${number} </DOCNO>\n<HEAD>A headline</HEAD>\n${body}\n</DOC>\n`;

export const writeSummary = (number, text) =>
  `<SUM DOCSET="d061j"\n TYPE="PERDOC"\n SIZE="100"\n DOCREF=" ${number}"\n SELECTOR="J"\n SUMMARIZER="B">\n${text}\n</SUM>\n`;
