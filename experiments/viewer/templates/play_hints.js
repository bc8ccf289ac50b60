// Asks the chosen policy about a game's position, and shows its answer. `onHint` gets its column,
// and how long the tree takes to grow; `onFailure` is called if there will be no answer.
function hintsView(onHint, onFailure) {
  // Giving up on a request kills its worker, and a new one must load the policy again.
  const PATIENCE_MILLISECONDS = 2500, QUICK_MILLISECONDS = 400, GROWTH_MILLISECONDS = STILL ? 0 : 1200;
  const SEARCH = ["iterations", "playouts", "exploration"];
  const tree = treeView(), policy = byId("policy"), lasted = new Map();
  let wanted = null, running = null, answered = null;

  const isSearch = () => "iterations" in DATA.searches[policy.value];
  const isAutomatic = () => isSearch() || byId("coach").checked;
  const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

  function settings() {
    const search = isSearch() ? SEARCH.map((name) => [name, byId(name).value]) : [];
    return {policy: policy.value, ...Object.fromEntries(search)};
  }

  // Sets the controls from the address. What it does not give takes its default.
  function choose(query) {
    policy.value = Object.hasOwn(DATA.searches, query.get("hints")) ? query.get("hints") : DATA.hints;
    byId("coach").checked = query.has("coach") ? query.get("coach") === "1" : DATA.coach;
    for (const name of SEARCH) byId(name).value = query.get(name) ?? DATA.searches[policy.value][name] ?? "";
    byId("search").hidden = !isSearch();
    byId("coaching").hidden = isSearch();
  }

  // The reverse of `choose`.
  function chosen() {
    const {policy: name, ...search} = settings(), coach = byId("coach").checked;
    const changed = Object.entries(search).filter(([key, value]) => value !== String(DATA.searches[name][key]));
    return [...name === DATA.hints ? [] : [["hints", name]], ...coach === DATA.coach ? [] : [["coach", Number(coach)]], ...changed];
  }

  function markColumn(column) {
    [...byId("columns").children].forEach((button, at) => button.classList.toggle("hinted", at === column));
  }

  function draw(answer, growth = 0) {
    const explanation = answer?.explanation;
    byId("advice").classList.remove("stale");
    byId("why").textContent = explanation?.why ?? "";
    byId("explanation").replaceChildren(...explanationFigures(explanation));
    byId("tree").hidden = !answer?.tree;
    markColumn(explanation?.column);
    if (answer?.tree) tree.show(answer.tree, growth);
  }

  // The position has changed. If another hint will follow, the old one fades and keeps its room.
  function forget(expectingMore) {
    wanted = answered = null;
    tree.pause();
    markColumn(null);
    if (expectingMore) byId("advice").classList.add("stale");
    else draw(null);
  }

  function request({seed, moves}) {
    const question = {seed, moves, ...settings()};
    if (same(question, answered?.question)) return onHint(answered.column, 0);
    wanted = question;
    if (!running) think();
  }

  function showProgress({question, began, controller}) {
    const waited = performance.now() - began, isWanted = same(question, wanted);
    if (!isWanted && waited > PATIENCE_MILLISECONDS) controller.abort();
    byId("thinking").hidden = !wanted || waited < QUICK_MILLISECONDS;
    if (!wanted) return;
    const before = lasted.get(wanted.policy), seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;
    const outlook = before ? `Its last hint took ${seconds(before)}.` : "Its first use can take a minute to compile.";
    byId("waited").textContent = `${wanted.policy} is thinking: ${seconds(waited)}. ${outlook}`;
  }

  // One request at a time: when it ends, the next is for whatever is wanted by then.
  async function think() {
    const question = wanted, began = performance.now(), controller = new AbortController();
    running = {question, began, controller};
    const timer = setInterval(showProgress, 100, running);
    const answer = await ask("hint", question, controller.signal).catch((error) => ({error}));
    clearInterval(timer);
    running = null;
    byId("thinking").hidden = true;
    if (!answer.error) lasted.set(question.policy, performance.now() - began);
    if (controller.signal.aborted || !same(question, wanted)) return wanted && think();
    if (answer.error) {
      showProblem(answer.error.message);
      return giveUp();
    }
    const growth = answer.tree ? GROWTH_MILLISECONDS : 0;
    [wanted, answered] = [null, {question, column: answer.explanation.column}];
    draw(answer, growth);
    onHint(answered.column, growth);
  }

  function giveUp() {
    forget(false);
    running?.controller.abort();
    onFailure();
  }

  byId("stop").onclick = giveUp;
  return {choose, chosen, forget, request, isAutomatic};
}
