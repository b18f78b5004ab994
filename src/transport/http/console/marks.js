// Marking a question's words in a text. A hit says nothing of where it matched, since a model would
// pay for that, so this comes near to the server's own analysis.

import { h } from "./dom.js";

/** @typedef {(text: string) => (Node | string)[]} Marker */

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;
/** A number, or a word. An identifier comes apart at its capitals and underscores. */
const WORD = /\p{N}+|\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|[\p{Lo}\p{M}]+/gu;
const PARTICLE = /^\p{sc=Hiragana}{1,3}$/u;
const COMMON = new Set(
  (
    "a an and are as at be by can do does for from how i if in is it my of on or s that the to " +
    "we what when where which who why with you"
  ).split(" "),
);

/** @param {string} question @returns {Marker} */
export function marker(question) {
  const segments = new Intl.Segmenter("ja", { granularity: "word" }).segment(
    question.normalize("NFKC"),
  );
  const all = [...segments].flatMap(({ segment }) =>
    UNSPACED.test(segment) ? [segment] : (segment.match(WORD) ?? []).map(fold),
  );
  const telling = all.filter((word) => !COMMON.has(word) && !PARTICLE.test(word));
  const words = telling.length > 0 ? telling : all;
  const stems = new Set([...words, ...(question.match(/\w+/g) ?? []).filter(isJoined)].map(stem));
  // A verb's ending varies.
  const pieces = words
    .filter((word) => UNSPACED.test(word))
    .flatMap((word) => [word, word.replace(/(?<=\p{sc=Han}.*)\p{sc=Hiragana}$/u, "")]);
  return (text) => marked(text, [...wordSpans(text, stems), ...pieceSpans(text, pieces)]);
}

/** @param {string} word Such as `GitHub`, which a document may write as one word. */
function isJoined(word) {
  return /[a-z][A-Z]/.test(word);
}

/** @param {string} text @param {Set<string>} stems */
function* wordSpans(text, stems) {
  for (const pattern of [WORD, /[A-Za-z]+/g]) {
    for (const { 0: word, index } of text.matchAll(pattern)) {
      if (stems.has(stem(word))) yield [index, index + word.length];
    }
  }
}

/** @param {string} text @param {string[]} pieces */
function* pieceSpans(text, pieces) {
  for (const piece of new Set(pieces)) {
    for (let at = text.indexOf(piece); at >= 0; at = text.indexOf(piece, at + 1)) {
      yield [at, at + piece.length];
    }
  }
}

/** @param {string} text @param {number[][]} spans They may overlap. */
function marked(text, spans) {
  /** @type {(HTMLElement | string)[]} */
  const parts = [];
  let done = 0;
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    if (end <= done) continue;
    const last = parts.at(-1);
    if (start <= done && last instanceof HTMLElement) last.append(text.slice(done, end));
    else parts.push(text.slice(done, start), h("mark", {}, text.slice(start, end)));
    done = end;
  }
  return [...parts, text.slice(done)];
}

/** @param {string} word */
function fold(word) {
  return word.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

/** @param {string} word */
function stem(word) {
  return fold(word)
    .replace(/(?<=..)ie[sd]$/, "y")
    .replace(/(?<=..[^s])s$/, "")
    .replace(/(?<=...)(ing|ed|ation|ment|ly)$/, "")
    .replace(/(?<=...)e$/, "")
    .replace(/(?<=..)([a-z])\1$/, "$1");
}
