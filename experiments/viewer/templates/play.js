// Runs the game. Its seed and its moves are kept in the address, and nowhere else.
const FRAME_MILLISECONDS = 380, DROP_MILLISECONDS = 220, AUTOPLAY_MILLISECONDS = 350;
const BUSY = 429, RETRY_MILLISECONDS = 1000;
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const columnButtons = [...byId("columns").children];
const hints = hintsView(playHint, () => setAutoplay(false));
const review = reviewView((moves) => byHand(() => start({seed: game.seed, moves})));
let game = null, aim = 3, autoplay = false, autoplayTimer = null, listWasClicked = false;
let queue = Promise.resolve(), waiting = 0;

// Gives the server's reply, or throws its reason for refusing. A busy server is asked again.
async function ask(topic, fields, signal) {
  for (;;) {
    const response = await fetch(topic, {method: "POST", body: JSON.stringify(fields), signal}).catch(() => {
      throw new Error("The server does not answer. Start drop7 play --web again: the address holds your game.");
    });
    const reply = await response.json();
    if (response.ok) return reply;
    if (response.status !== BUSY) throw new Error(reply.error);
    await sleep(RETRY_MILLISECONDS);
  }
}

function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

// Actions run in turn, so that no key is lost. A waiting one cuts short the cascade before it.
function act(action) {
  waiting++;
  clearTimeout(autoplayTimer);
  byId("game").ariaBusy = true;
  queue = queue.then(action).catch((error) => {
    showProblem(error.message);
    setAutoplay(false);
  }).then(() => {
    byId("game").ariaBusy = --waiting > 0;
    if (autoplay || hints.isAutomatic()) requestHint();
  });
}

function byHand(action) {
  setAutoplay(false);
  act(() => {
    showProblem("");
    return action();
  });
}

function requestHint() {
  if (game && !game.ended && !waiting) hints.request(game);
}

function address() {
  const moves = game.moves ? [["moves", game.moves]] : [];
  return `?${new URLSearchParams([["seed", game.seed], ...hints.chosen(), ...moves])}`;
}

async function load(fields, record = "replaceState") {
  game = await ask("game", fields);
  history[record](null, "", address());
  review.hide();
  hints.forget(!game.ended && (autoplay || hints.isAutomatic()));
}

function drawNext() {
  const isShown = game && !game.ended;
  byId("next").replaceChildren(...isShown ? [disc(game.disc, 0, aim)] : []);
}

function drawGame(flowing = false, before = null) {
  drawFrame(byId("grid"), game.board, null, flowing, before);
  drawNext();
  if (document.activeElement !== byId("seed")) byId("seed").value = game.seed;
  byId("score").textContent = whole(game.score);
  byId("move").textContent = game.ended ? `${whole(game.moves.length)} moves` : `Move ${whole(game.moves.length + 1)}`;
  byId("countdown").textContent = game.ended ? "Game over" : countdownText(game.countdown);
  byId("event").textContent = (game.last ? moveText(game.last) : "Choose a column.") + (game.lost ? " No room is left." : "");
  byId("game").classList.toggle("ended", game.ended);
  byId("undo").ariaDisabled = !game.moves;
  byId("hint").ariaDisabled = byId("auto").ariaDisabled = byId("hints").hidden = game.ended;
  columnButtons.forEach((button, column) => {
    const stack = [...game.board].filter((code, cell) => cell % SIZE === column && code !== "0");
    const discs = stack.map((code) => ({8: "gray", 9: "cracked"})[code] ?? code).join(", ") || "empty";
    button.ariaDisabled = !game.legal.includes(column);  // unlike `disabled`, it keeps the focus
    button.ariaLabel = `${game.ended ? "Column" : `Drop the ${game.disc} in column`} ${column}. From the top: ${discs}`;
  });
  if (!game.ended) return;
  setAutoplay(false);
  review.show(game);
}

function moveText(move) {
  const frames = readFrames(move.frames), waves = frames.filter(({kind}) => kind === "wave").length;
  const points = frames.reduce((sum, frame) => sum + frame.points, 0);
  const events = [waves && `${waves} wave${waves > 1 ? "s" : ""}`, frames.some(({kind}) => kind === "rise") && "a rise"];
  const scored = points ? `: ${events.filter(Boolean).join(" and ")}, +${whole(points)}` : "";
  return `The ${move.disc} went in column ${move.column}${scored}.`;
}

async function drop(column) {
  if (!game || game.ended) return;
  if (!game.legal.includes(column)) return byId("event").textContent = `Column ${column} is full.`;
  let {score} = game, before = null;
  await load({seed: game.seed, moves: game.moves + column});
  aim = column;
  byId("next").replaceChildren();
  const frames = readFrames(game.last.frames), texts = eventTexts({...game.last, frames});
  for (const [at, frame] of frames.entries()) {
    if (waiting > 1) return drawGame();
    drawFrame(byId("grid"), null, frame, true, before);
    byId("score").textContent = whole(score += frame.points);
    byId("event").textContent = texts[at] + (frame.points ? `, +${whole(frame.points)}` : "");
    await sleep(frame.kind === "drop" ? DROP_MILLISECONDS : FRAME_MILLISECONDS);
    before = frame;
  }
  drawGame(true, before);
}

async function undo() {
  if (!game?.moves) return;
  await load({seed: game.seed, moves: game.moves.slice(0, -1)});
  drawGame();
}

// The game that is left stays in the browser's history, so that Back returns to it.
async function start(fields) {
  await load(fields, "pushState");
  columnButtons[aim].focus();
  drawGame();
}

async function openAddress() {
  const query = new URLSearchParams(location.search);
  hints.choose(query);
  await load(Object.fromEntries([...query].filter(([name]) => ["seed", "moves"].includes(name))));
  drawGame();
}

function setAutoplay(on) {
  autoplay = on && Boolean(game) && !game.ended;
  clearTimeout(autoplayTimer);
  byId("auto").textContent = autoplay ? "Pause" : "Autoplay";
  if (autoplay) requestHint();
}

function playHint(column, growth) {
  if (waiting || !autoplay) return;
  aimAt(column);
  clearTimeout(autoplayTimer);
  autoplayTimer = setTimeout(act, growth + AUTOPLAY_MILLISECONDS, () => drop(column));
}

function aimAt(column) {
  aim = Math.max(0, Math.min(SIZE - 1, column));
  if (!waiting) drawNext();
  // Enter drops in the focused column, so that must be where the disc is.
  if (columnButtons.includes(document.activeElement)) columnButtons[aim].focus({preventScroll: true});
}

function changeHints({target}) {
  if (target === byId("policy") && listWasClicked) focusBoard();
  if (target === byId("policy")) hints.choose(new URLSearchParams({hints: target.value, coach: Number(byId("coach").checked)}));
  act(() => {
    showProblem("");
    hints.forget(autoplay || hints.isAutomatic());
    if (game) history.replaceState(null, "", address());
  });
}

columnButtons.forEach((button, column) => {
  button.onclick = () => byHand(() => drop(column));
  button.onfocus = button.onmousemove = () => aim === column || aimAt(column);
});
byId("undo").onclick = () => byHand(undo);
byId("new").onclick = () => byHand(() => start({}));
byId("hint").onclick = () => queue.then(requestHint);
byId("auto").onclick = () => setAutoplay(!autoplay);
byId("seed-form").onsubmit = (event) => {
  event.preventDefault();
  const seed = byId("seed").value;
  byHand(() => start({seed}));
};
for (const id of ["policy", "coach", "search"]) byId(id).onchange = changeHints;
// A control that was worked by mouse or finger hands the keys back to the board.
const focusBoard = () => columnButtons[aim].focus({preventScroll: true});
byId("game").querySelector("nav").onclick = ({detail}) => detail && focusBoard();
for (const type of ["pointerdown", "keydown"]) byId("policy").addEventListener(type, () => listWasClicked = type === "pointerdown");
addEventListener("keydown", (event) => {
  const {key, target} = event, step = {ArrowLeft: -1, ArrowRight: 1}[key];
  // A key that is held down would lose the game in a moment.
  if (event.repeat && key === "Enter") event.preventDefault();
  if (!isShortcut(event)) return;
  const button = {u: "undo", h: "hint", a: "auto", n: "new"}[key.toLowerCase()];
  if (event.repeat && !step && button !== "undo") return;
  if (key === "Enter") columnButtons[aim].click();
  else if (/^[0-6]$/.test(key)) {
    aimAt(Number(key));
    columnButtons[key].click();
  } else if (button) byId(button).click();
  else if (step && !target.matches("[type=range]")) {
    aimAt(aim + step);
    columnButtons[aim].focus();
  } else return;
  event.preventDefault();
});
onpopstate = () => byHand(openAddress);
byHand(openAddress);
