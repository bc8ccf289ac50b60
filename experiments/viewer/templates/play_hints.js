// Asks the chosen policy about a game's position, and shows its reply. `onHint` gets its column,
// and how long the tree takes to grow; `onFailure` is called if there will be no reply.
function hintsView(onHint, onFailure) {
  // Giving up on a request kills its worker, and a new one must load the policy again.
  const PATIENCE_MILLISECONDS = 2500, QUICK_MILLISECONDS = 400, GROWTH_MILLISECONDS = STILL ? 0 : 1200;
  const SEARCH = ["iterations", "playouts", "exploration"];
  const tree = treeView(), policy = byId("policy"), lasted = new Map();
  let wanted = null, running = null, shown = null;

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

  function draw(reply, growth = 0) {
    const explanation = reply?.explanation;
    byId("advice").classList.remove("stale");
    byId("why").textContent = explanation?.why ?? "";
    byId("explanation").replaceChildren(...explanationFigures(explanation));
    byId("tree").hidden = !reply?.tree;
    markColumn(explanation?.column);
    if (reply?.tree) tree.show(reply.tree, growth);
  }

  // The position has changed. If another hint will follow, the old one fades and keeps its room.
  function forget(expectingMore) {
    wanted = shown = null;
    tree.pause();
    markColumn(null);
    if (expectingMore) byId("advice").classList.add("stale");
    else draw(null);
  }

  function request({seed, moves}) {
    const fields = {seed, moves, ...settings()};
    if (same(fields, shown?.fields)) return onHint(shown.column, 0);
    wanted = fields;
    if (!running) fetchHint();
  }

  function showProgress({fields, began, controller}) {
    const waited = performance.now() - began, isWanted = same(fields, wanted);
    if (!isWanted && waited > PATIENCE_MILLISECONDS) controller.abort();
    byId("thinking").hidden = !wanted || waited < QUICK_MILLISECONDS;
    if (!wanted) return;
    const before = lasted.get(wanted.policy), seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;
    const outlook = before ? `Its last hint took ${seconds(before)}.` : "Its first use can take a minute to compile.";
    byId("waited").textContent = `${wanted.policy} is thinking: ${seconds(waited)}. ${outlook}`;
  }

  // One request at a time: when it ends, the next is for whatever is wanted by then.
  async function fetchHint() {
    const fields = wanted, began = performance.now(), controller = new AbortController();
    running = {fields, began, controller};
    const timer = setInterval(showProgress, 100, running);
    const reply = await ask("hint", fields, controller.signal).catch((error) => ({error}));
    clearInterval(timer);
    running = null;
    byId("thinking").hidden = true;
    if (!reply.error) lasted.set(fields.policy, performance.now() - began);
    if (controller.signal.aborted || !same(fields, wanted)) return wanted && fetchHint();
    if (reply.error) {
      showProblem(reply.error.message);
      return giveUp();
    }
    const growth = reply.tree ? GROWTH_MILLISECONDS : 0;
    [wanted, shown] = [null, {fields, column: reply.explanation.column}];
    draw(reply, growth);
    onHint(shown.column, growth);
  }

  function giveUp() {
    forget(false);
    running?.controller.abort();
    onFailure();
  }

  byId("stop").onclick = giveUp;
  return {choose, chosen, forget, request, isAutomatic};
}
