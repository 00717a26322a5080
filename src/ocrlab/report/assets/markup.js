// Shows a page's Markdown with its tables and formulas. Model output never reaches the page as it is:
// only the tags and attributes listed here are kept, and all else is text.

const TABLE_TAGS = new Set("table caption thead tbody tfoot tr th td".split(" "));
const MATH_TAGS = new Set(
  `math merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow mspace msqrt mstyle
   msub msubsup msup mtable mtd mtext mtr munder munderover`.split(/\s+/),
);
const MATH_ATTRIBUTES = `accent accentunder display displaystyle form largeop linethickness lspace mathvariant
  maxsize minsize movablelimits rspace scriptlevel stretchy symmetric width`.split(/\s+/);
const MOST_SPAN = 100;
const HTML_TABLE = /(<table\b[^]*?(?:<\/table\s*>|$))/i;
const PIPE_TABLE = /^(.*\|.*\n[ \t]*\|?[ \t]*:?-[-:| \t]*(?:\n.*\|.*)*)$/m;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function parseInert(markup) {
  return new DOMParser().parseFromString(markup, "text/html").body;
}

function copyMath(node) {
  if (!MATH_TAGS.has(node.localName)) return node.textContent;
  const copy = document.createElementNS("http://www.w3.org/1998/Math/MathML", node.localName);
  for (const name of MATH_ATTRIBUTES) {
    if (node.hasAttribute(name)) copy.setAttribute(name, node.getAttribute(name));
  }
  copy.style.textAlign = node.style.textAlign;
  copy.append(...[...node.childNodes].map(copyMath));
  return copy;
}

function withFormulas(text, { pattern, formulas }) {
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(pattern)) {
    if (!Object.hasOwn(formulas, match[0])) continue;
    parts.push(text.slice(done, match.index), copyMath(parseInert(formulas[match[0]]).firstChild));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}

// Table tags are written afresh with their spans alone, other tags go, and any other < is text.
function tableTagsOnly(source) {
  return source.replace(/<(\/?)([a-z][\w-]*)([\s/][^<>]*)?>|</gi, (_, slash, name, attributes = "") => {
    if (!name) return "&lt;";
    if (!TABLE_TAGS.has(name.toLowerCase())) return /^(br|p|div)$/i.test(name) ? " " : "";
    const spans = [...attributes.matchAll(/\b(colspan|rowspan)\s*=\s*["']?(\d+)/gi)];
    return `<${slash}${name}${spans.map(([, span, size]) => ` ${span}=${Math.min(size, MOST_SPAN)}`).join("")}>`;
  });
}

function htmlTable(source, math) {
  const parsed = parseInert(tableTagsOnly(source));
  for (const cell of parsed.querySelectorAll("td, th, caption")) {
    if (!cell.children.length) cell.replaceChildren(...withFormulas(cell.textContent, math));
  }
  return [...parsed.childNodes];
}

function pipeTable(source, math) {
  const [head, , ...rows] = source.split("\n");
  const row = (line, tag) => {
    const cells = line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/);
    return element("tr", "", ...cells.map((cell) => element(tag, "", ...withFormulas(cell.trim(), math))));
  };
  return element("table", "", row(head, "th"), ...rows.map((line) => row(line, "td")));
}

function paragraphs(text, math) {
  const made = [element("p")];
  for (const part of withFormulas(text, math)) {
    const pieces = typeof part === "string" ? part.split(/\n\s*\n|\n(?=#{1,6} )|(?<=^#{1,6} .*)\n/m) : [part];
    pieces.forEach((piece, place) => {
      if (place) made.push(element("p"));
      const heading = typeof piece === "string" && !made.at(-1).textContent && piece.match(/^\s*#{1,6} (.*)/s);
      made.at(-1).append(heading ? element("b", "", heading[1]) : piece);
    });
  }
  return made.filter((paragraph) => paragraph.textContent.trim());
}

// Splitting at a pattern with one group puts the matches at the odd places.
function alternate(text, pattern, onMatch, onRest) {
  return text.split(pattern).flatMap((part, place) => (place % 2 ? onMatch(part) : onRest(part)));
}

function renderPage(text, math) {
  const prose = (rest) => paragraphs(rest.trim(), math);
  const markdown = (rest) => alternate(rest, PIPE_TABLE, (table) => pipeTable(table, math), prose);
  const blocks = alternate(text, HTML_TABLE, (table) => htmlTable(table, math), markdown);
  return element("div", "rendering", ...blocks);
}
