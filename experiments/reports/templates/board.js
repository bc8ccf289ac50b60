// Elements and boards. Data only ever becomes text, never markup.
const SIZE = 7;
const byId = (id) => document.getElementById(id);
const whole = (number) => Math.round(number).toLocaleString("en-US");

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
