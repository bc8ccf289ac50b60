// Reviews a game that has ended: its luck, its costliest moves, and the rival on the same tape.
// `retry` is called with the moves that led up to one that the person wants to try again.
function reviewView(retry) {
  const COSTLIEST = 3, rivalGames = new Map();  // by seed, as far as each has been played
  let controller = null;

  const movesText = ({moves, lost}) => `${whole(moves.length)} moves${lost ? "" : ", stopped by the move cap"}`;

  function showStep(text, share) {
    byId("review-step").textContent = text;
    if (share === undefined) byId("reviewed").removeAttribute("value");
    else byId("reviewed").value = share;
  }

  async function showLuck({seed, moves, score}, signal) {
    showStep("Weighing your luck");
    const {adjusted} = await ask("luck", {seed, moves}, signal), luck = score - adjusted;
    byId("adjusted").textContent = whole(adjusted);
    byId("adjusted-note").textContent =
      `Your discs and reveals were about ${whole(Math.abs(luck))} points ${luck < 0 ? "worse" : "better"} than average. For one game this is a rough guess.`;
  }

  function costlyMove(move, moves) {
    const board = element("div", "board"), again = element("button", "", `Try move ${move.number} again`);
    drawBoard(board, move.board);
    again.onclick = () => retry(moves.slice(0, move.number - 1));
    return element(
      "li", "",
      element("div", "above", disc(move.disc, 0, move.column), ghostDisc(move.best, "best")),
      board,
      element("p", "", element("b", "", `Move ${move.number} cost ${whole(move.cost)}.`), ` You chose column ${move.column}, and column ${move.best} was better.`),
      again,
    );
  }

  async function showCosts({seed, moves}, signal) {
    const found = [];
    for (let start = 0; start < moves.length;) {
      showStep(`Judging move ${start + 1} of ${moves.length}`, start / moves.length);
      const {costs, judged} = await ask("costs", {seed, moves, start}, signal);
      found.push(...costs);
      start = judged;
    }
    const worst = found.sort((a, b) => b.cost - a.cost).slice(0, COSTLIEST);
    const items = worst.map((move) => costlyMove(move, moves));
    byId("costliest").replaceChildren(...items.length ? items : [element("li", "", "None: it agrees with every move.")]);
  }

  async function showRival({seed, score}, signal) {
    let theirs = rivalGames.get(seed) ?? {moves: "", score: 0};
    for (;;) {
      byId("theirs").textContent = whole(theirs.score);
      if (theirs.ended) break;
      byId("theirs-note").textContent = "So far.";
      showStep(`${DATA.rival} is playing move ${whole(theirs.moves.length + 1)}`);
      theirs = await ask("rival", {seed, moves: theirs.moves}, signal);
      rivalGames.set(seed, theirs);
    }
    const lead = score - theirs.score;
    const verdict = lead ? `${lead > 0 ? "You win" : "It wins"} by ${whole(Math.abs(lead))}.` : "It is a tie.";
    byId("theirs-note").textContent = `In ${movesText(theirs)}. ${verdict}`;
  }

  async function show(game) {
    const {signal} = controller = new AbortController();
    for (const part of byId("review").querySelectorAll(".results b, .results p, #costliest")) part.replaceChildren();
    byId("ending").textContent = game.lost ? "Game over" : "The move cap is reached";
    byId("yours").textContent = whole(game.score);
    byId("yours-note").textContent = `In ${movesText(game)}.`;
    byId("review").hidden = byId("reviewing").hidden = false;
    for (const step of [showLuck, showCosts, ...DATA.rival ? [showRival] : []]) {
      await step(game, signal).catch((error) => signal.aborted || showProblem(error.message));
      if (signal.aborted) return;
    }
    byId("reviewing").hidden = true;
  }

  function hide() {
    controller?.abort();
    byId("review").hidden = true;
  }

  return {show, hide};
}
