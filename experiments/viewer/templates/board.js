// What all the pages share: elements, keys, boards and the frames of a move.
// Data only ever becomes text, never markup.
const SIZE = 7;
const STILL = matchMedia("(prefers-reduced-motion: reduce)").matches;
const byId = (id) => document.getElementById(id);
const whole = (number) => Math.round(number).toLocaleString("en-US");

// Whether a page may act on a key: it is not the browser's, nor used by the control that has the focus.
function isShortcut({key, target, ctrlKey, metaKey, altKey, defaultPrevented}) {
  if (ctrlKey || metaKey || altKey || defaultPrevented) return false;
  if (target.matches("select, input:not([type=checkbox], [type=range])")) return false;
  return !(target.matches("button") && [" ", "Enter"].includes(key));
}

function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function disc(code, row, column) {
  const made = element("div", "disc", code < 8 ? String(code) : "");
  made.dataset.code = code;
  made.style.cssText = `--row: ${row}; --column: ${column}`;
  return made;
}

// An outline above the board, for a column that was not played.
function ghostDisc(column, text) {
  const made = disc(0, 0, column);
  made.classList.add("ghost");
  made.textContent = text;
  return made;
}

// Gives the discs by cell: 7 * row + column, with row 0 on top.
function drawBoard(holder, board) {
  const discs = new Map();
  [...board].forEach((code, cell) => {
    if (code !== "0") discs.set(cell, disc(code, Math.floor(cell / SIZE), cell % SIZE));
  });
  holder.replaceChildren(...discs.values());
  holder.dataset.board = board;
  return discs;
}

const readFrames = (frames) => frames.map(([kind, board, points, cells, cracked, revealed]) => (
  {kind, board, points, cells, cracked, revealed}
));

const countdownText = (drops) => drops > 1 ? `${drops} drops to the rise` : "Last drop before the rise";

function eventTexts(move) {
  let waves = 0;
  return move.frames.map(({kind, cells, cracked, revealed}) => {
    if (kind === "drop") return `The ${move.disc} lands in column ${move.column}`;
    if (kind !== "wave") return kind === "rise" ? "The board rises" : "The board is clear";
    const counts = Object.entries({popped: cells, cracked, revealed}).filter(([, list]) => list.length);
    return `Wave ${++waves}: ${counts.map(([what, list]) => `${list.length}\u00a0${what}`).join(", ")}`;
  });
}

// Slide each disc in from where the frame before had it.
function animate(discs, frame, before) {
  const fallen = new Map();
  if (before?.kind === "wave") {
    [...before.board].forEach((code, cell) => {
      const holes = before.cells.filter((hole) => hole > cell && hole % SIZE === cell % SIZE).length;
      if (code !== "0" && !before.cells.includes(cell)) fallen.set(cell + SIZE * holes, holes);
    });
  }
  for (const [cell, made] of discs) {
    let rows = frame?.kind === "rise" ? (fallen.get(cell + SIZE) ?? 0) - 1 : fallen.get(cell) ?? 0;
    if (frame?.kind === "drop" && frame.cells[0] === cell) rows = Math.floor(cell / SIZE) + 1;
    const translate = [`0 calc(${-rows} * var(--cell))`, "0 0"];
    if (rows) made.animate({translate}, {duration: 200, easing: "ease-in"});
  }
}

// Draws a frame of a move, or with none the settled `board`. If `flowing`, it follows on `before`.
function drawFrame(holder, board, frame, flowing, before) {
  const discs = drawBoard(holder, frame?.board ?? board);
  if (flowing && !STILL) animate(discs, frame, before);
  if (frame?.kind !== "wave") return;
  for (const cell of frame.cells) discs.get(cell).classList.add("popping");
  for (const cell of [...frame.cracked, ...frame.revealed]) discs.get(cell).classList.add("hit");
}
