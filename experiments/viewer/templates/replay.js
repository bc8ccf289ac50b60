// The page shows one step of one move. Step 0 is the position before it; the rest are its frames.
const {arms, divergence} = DATA;
const END = Math.max(...arms.map((arm) => arm.moves.length));  // the move after the last
const SWITCHES = [...new Set(arms.flatMap((arm) => arm.switches))].sort((a, b) => a - b);
const STEP_MILLISECONDS = 420;
let at = 0, step = 0, timer = null;

for (const move of arms.flatMap((arm) => arm.moves)) move.frames = readFrames(move.frames);

const lastStep = (move) => Math.max(0, ...arms.map((arm) => arm.moves[move]?.frames.length ?? 0));
const chartX = (move) => 1000 * move / END;

function drawArm(arm, before) {
  const section = byId(arm.name), part = (name) => section.querySelector(`.${name}`);
  const move = arm.moves[at], frames = move?.frames ?? [], frame = frames[step - 1];
  const settled = arm.moves[step && move ? at + 1 : at] ?? arm.end;
  drawFrame(part("board"), settled.board, frame, before, before && arm.moves[before.at]?.frames[before.step - 1]);
  const points = frames.slice(0, step).reduce((sum, each) => sum + each.points, 0);
  part("score").textContent = whole((move ?? arm.end).score + points);
  section.classList.toggle("ended", !move);
  for (const name of ["above", "badges", "events", "explanation"]) part(name).replaceChildren();
  if (move) drawMove(arm, move, part);
  else part("countdown").textContent = `${arm.end.lost ? "Game over" : "Stopped"} after move ${arm.moves.length}`;
}

function drawMove(arm, move, part) {
  const switched = arm.switches.includes(at), badge = (kind, text) => element("span", `badge ${kind}`, text);
  part("countdown").textContent = countdownText(move.countdown);
  if (step === 0) part("above").append(disc(move.disc, 0, move.column));
  if (switched) {
    part("above").append(ghostDisc(move.base, "base"));
    part("badges").append(badge("", "switch"));
  }
  if (at === divergence) part("badges").append(badge("plain", "first difference"));
  if (move.asked && move.explanation.column !== move.column) part("badges").append(badge("changed", "differs today"));
  eventTexts(move).forEach((text, index) => {
    const {points} = move.frames[index], now = index + 1 === step;
    const item = element("li", now ? "now" : "", element("span", "", text), points ? `+${whole(points)}` : "");
    item.onclick = () => byHand(() => show(at, index + 1));
    part("events").append(item);
    if (now) part("events").scrollTop = item.offsetTop;
  });
  part("explanation").append(...explanationParts(arm, move, at + 1));
}

function explanationParts(arm, move, number) {
  const {explanation} = move;
  let why = explanation ? explanation.why : `${arm.label} was not asked again at this move.`;
  if (explanation && !move.asked) why = `No switch, so these are the values of the base, ${arm.base}. ${why}`;
  else if (explanation && explanation.column !== move.column) {
    why = `The stored game played column ${move.column}, but today's ${arm.label} does not. ${why}`;
  }
  const parts = [element("p", "why", why), ...explanationFigures(explanation)];
  if (!move.asked) {
    const command = `${DATA.command} ${number}${arm.name === "baseline" ? " arm=baseline" : ""}`;
    parts.push(element("p", "muted", `To ask ${arm.label}: `, element("code", "", command)));
  }
  return parts;
}

function show(move, toStep = 0, flowing = false) {
  const before = flowing ? {at, step} : null;
  at = Math.max(0, Math.min(END, move));
  step = toStep;
  for (const arm of arms) drawArm(arm, before);
  byId("slider").value = at + 1;
  byId("where").value = at < END ? `Move ${at + 1} of ${END}` : "The end";
  byId("cursor").setAttribute("d", `M${chartX(at)} 0v64`);
  byId("switch-back").disabled = !(SWITCHES[0] < at);
  byId("switch-on").disabled = !(SWITCHES.at(-1) > at);
  if ((parseInt(location.hash.slice(1)) || 1) !== at + 1) history.replaceState(null, "", `#${at + 1}`);
}

function waveOn() {
  if (step < lastStep(at)) show(at, step + 1, true);
  else show(at + 1, 0, true);
  if (at === END) pause();
}

function waveBack() {
  if (step) show(at, step - 1);
  else if (at) show(at - 1, lastStep(at - 1));
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function playOrPause() {
  if (timer) return pause();
  if (at === END) show(0);
  timer = setInterval(waveOn, STEP_MILLISECONDS);
  byId("play").textContent = "Pause";
}

function byHand(action) {
  if (action !== playOrPause) pause();
  action();
}

function drawChart() {
  const line = (d, stroke, more = {}) => shape("path", {d, stroke, "stroke-width": 1.5, ...more});
  const chart = byId("chart"), key = ["Discs on the board"];
  for (const arm of arms.toReversed()) {
    const colour = `var(--${arm.name})`, filled = ({board}) => board.replaceAll("0", "").length;
    const points = [...arm.moves, arm.end].map((each, move) => `${chartX(move)} ${58 - filled(each) * 56 / 49}`);
    const ticks = arm.switches.map((move) => `M${chartX(move)} 56v8`).join("");
    chart.append(line(`M${points.join("L")}`, colour), line(ticks, colour, {"stroke-width": 3}));
  }
  if (SWITCHES.length) key.push("ticks: switches");
  if (divergence !== null) {
    chart.append(line(`M${chartX(divergence)} 0v64`, "var(--muted)", {"stroke-dasharray": "3 3"}));
    key.push("dashes: the arms part");
  }
  chart.append(line("", "var(--ink)", {id: "cursor"}));
  byId("chart-key").textContent = key.join(" · ");
  chart.onclick = ({clientX}) => {
    const {left, width} = chart.getBoundingClientRect();
    byHand(() => show(Math.round(END * (clientX - left) / width)));
  };
}

const CONTROLS = [  // key, button, action
  ["arrowleft", "back", () => show(step ? at : at - 1)],
  ["arrowright", "on", () => show(at + 1)],
  ["arrowup", "wave-back", waveBack],
  ["arrowdown", "wave-on", waveOn],
  [" ", "play", playOrPause],
  ["b", "switch-back", () => show(SWITCHES.findLast((move) => move < at) ?? at)],
  ["n", "switch-on", () => show(SWITCHES.find((move) => move > at) ?? at)],
  ["p", "parting", () => show(divergence ?? at)],
  ["home", null, () => show(0)],
  ["end", null, () => show(END)],
];
for (const [, button, action] of CONTROLS) if (button) byId(button).onclick = () => byHand(action);
addEventListener("keydown", (event) => {
  const control = CONTROLS.find(([key]) => key === event.key.toLowerCase());
  if (!control || !isShortcut(event)) return;
  event.preventDefault();  // or a focused slider would act as well
  byHand(control[2]);
});
byId("slider").max = END + 1;
byId("slider").oninput = ({target}) => byHand(() => show(target.value - 1));
byId("switching").hidden = !SWITCHES.length;
byId("parting").hidden = arms.length < 2;
byId("parting").disabled = divergence === null;
onhashchange = () => show((parseInt(location.hash.slice(1)) || 1) - 1);
drawChart();
onhashchange();
