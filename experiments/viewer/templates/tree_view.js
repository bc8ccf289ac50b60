// Runs the controls of tree_view.html. The result's `show` takes the data of a tree.
function treeView() {
  const canvas = byId("canvas"), slider = byId("slider");
  const MAX_ZOOM = 60, ZOOM_STEP = 1.5, PAN_PIXELS = 48, PLAY_MILLISECONDS = 80;
  const DRAG_PIXELS = 8, TAP_PIXELS = 20;  // a finger wobbles, and is far wider than most nodes
  const pointers = new Map();  // where each one that is down now is
  let tree, root, selected, zoom = 1, pan = [0, 0], timer = null, tap = null;

  const childrenOf = (node) => node.children.filter((each) => each.visits);
  const mostVisited = (node) => childrenOf(node).sort((a, b) => b.visits - a.visits || b.value - a.value)[0];
  const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);
  const placeOf = (node) => [node.x + pan[0], node.y + pan[1]];  // in pixels from the middle

  // As the policy would choose if it stopped here: by visits, and then by value.
  function bestMove() {
    if (root.visits === tree.iterations) return root.children.find((node) => node.column === tree.column);
    return mostVisited(root);
  }

  function drawPanel(best, uct) {
    const path = [], isColumn = selected.kind === "chance";
    for (let node = selected; node; node = node.parent) path.unshift(nameOf(node));
    byId("path").textContent = path.join(" › ");
    const column = selected.kind === "end" ? selected.parent.column : isColumn ? selected.column : 3;
    byId("above").replaceChildren(disc(selected.disc, 0, column));
    drawBoard(byId("board"), selected.board);
    byId("figures").textContent =
      `Visits ${whole(selected.visits)}, value ${whole(selected.value)}, countdown ${selected.countdown}`;
    const row = (tag, ...cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
    const scored = uct && !isColumn;
    const rows = childrenOf(selected).map((node) => {
      const figures = [whole(node.visits), whole(node.value), ...(scored ? [node.score.toFixed(3)] : [])];
      const made = row("td", element("button", "", nameOf(node)), ...figures);
      made.classList.toggle("best", node === best);
      made.onclick = () => select(node);
      return made;
    });
    const head = row("th", "", "visits", "value", ...(scored ? ["UCT"] : []));
    const buttons = () => [...byId("children").querySelectorAll("button")];
    const focused = document.activeElement, place = buttons().indexOf(focused);
    byId("children").replaceChildren(...(rows.length ? [head, ...rows] : []));
    byId("up").disabled = selected === root;
    // The keyboard keeps its place when the button that it was on is replaced or disabled.
    if (place >= 0 || (focused === byId("up") && focused.disabled)) {
      (buttons()[place] ?? buttons()[0] ?? byId("up")).focus({preventScroll: true});
    }
  }

  function draw() {
    if (!tree) return;
    while (!selected.visits) selected = selected.parent;
    const {width, height} = canvas.getBoundingClientRect(), best = bestMove(), uct = byId("uct").checked;
    const radius = zoom * (Math.max(Math.min(width, height), 100) / 2 - 14);
    drawTree(tree, {radius, best, latest: tree.nodes[tree.steps[slider.value].leaf], selected, uct});
    drawPanel(best, uct);
    moveView();
    byId("where").value = `Iteration ${whole(root.visits)} of ${whole(tree.iterations)}`;
  }

  function moveView() {
    const {width, height} = canvas.getBoundingClientRect();
    byId("view").setAttribute("transform", `translate(${width / 2 + pan[0]} ${height / 2 + pan[1]})`);
  }

  function panBy(...offsets) {
    pan = pan.map((offset, axis) => offset + offsets[axis]);
    moveView();
  }

  // Opens a node, and brings it to the middle if it is out of sight.
  function select(node) {
    if (!node) return;
    selected = node;
    draw();
    const {width, height} = canvas.getBoundingClientRect(), [x, y] = placeOf(node);
    if (Math.abs(x) > width / 2 || Math.abs(y) > height / 2) panBy(-x, -y);
  }

  function selectSibling(step) {
    const siblings = selected.parent ? childrenOf(selected.parent) : [selected];
    select(siblings.at((siblings.indexOf(selected) + step) % siblings.length));
  }

  function fit() {
    [zoom, pan] = [1, [0, 0]];
    draw();
  }

  // The point at `fixed`, in pixels from the middle, stays where it is.
  function zoomBy(factor, fixed = [0, 0]) {
    const before = zoom;
    zoom = Math.max(0.5, Math.min(MAX_ZOOM, zoom * factor));
    pan = pan.map((offset, axis) => fixed[axis] + (offset - fixed[axis]) * zoom / before);
    draw();
  }

  function showStep(step) {
    slider.value = step;
    goToStep(tree, Number(slider.value));
    draw();
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    byId("play").textContent = "Play";
  }

  // Replays the search from the slider's step, `stride` steps at a time.
  function grow(stride) {
    byId("play").textContent = "Pause";
    timer = setInterval(() => {
      showStep(Number(slider.value) + stride);
      if (root.visits === tree.iterations) pause();
    }, PLAY_MILLISECONDS);
  }

  // Shows a new tree: whole, or growing to its full size in about `milliseconds`.
  function show(data, milliseconds = 0) {
    pause();
    tree = readTree(data);
    selected = root = tree.root;
    byId("scale-ends").replaceChildren(...[tree.low, tree.high].map((value) => element("span", "", whole(value))));
    byId("left-out").textContent = tree.left_out ? `The ${whole(tree.left_out)} least visited nodes are not drawn.` : "";
    slider.max = tree.steps.length - 1;
    showStep(milliseconds ? 0 : slider.max);
    if (milliseconds) grow(Math.ceil(tree.steps.length * PLAY_MILLISECONDS / milliseconds));
  }

  byId("play").onclick = () => {
    if (timer) return pause();
    if (root.visits === tree.iterations) showStep(0);
    grow(1);
  };
  slider.oninput = () => {
    pause();
    showStep(slider.value);
  };

  function pointOf({clientX, clientY}) {
    const {left, top, width, height} = canvas.getBoundingClientRect();
    return [clientX - left - width / 2, clientY - top - height / 2];
  }

  function nodeNear(point) {
    const gap = (node) => distance(placeOf(node), point) - node.r;
    return tree.nodes.filter((node) => node.visits && gap(node) < TAP_PIXELS).sort((a, b) => gap(a) - gap(b))[0];
  }

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 30 : 1) / 400), pointOf(event));
  }, {passive: false});
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    const point = pointOf(event);
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, point);
    tap = pointers.size > 1 ? null : {node: tree.nodes[event.target.closest(".node")?.dataset.node] ?? nodeNear(point)};
  };
  // One pointer pans. Of two, each that moves pans by half and zooms about their midpoint.
  canvas.onpointermove = (event) => {
    const from = pointers.get(event.pointerId), to = pointOf(event);
    if (!from || (tap && distance(from, to) < DRAG_PIXELS)) return;
    tap = null;
    pointers.set(event.pointerId, to);
    panBy(...to.map((part, axis) => (part - from[axis]) / pointers.size));
    const other = [...pointers.values()].find((point) => point !== to);
    if (other) zoomBy(distance(to, other) / (distance(from, other) || 1), to.map((part, axis) => (part + other[axis]) / 2));
  };
  canvas.onpointerup = () => select(tap?.node);
  canvas.onlostpointercapture = ({pointerId}) => {
    pointers.delete(pointerId);
    tap = null;
  };
  canvas.onkeydown = (event) => {
    const across = (step) => event.shiftKey ? selectSibling(step) : panBy(-step * PAN_PIXELS, 0);
    const action = {
      ArrowLeft: () => across(-1),
      ArrowRight: () => across(1),
      ArrowUp: () => panBy(0, PAN_PIXELS),
      ArrowDown: () => panBy(0, -PAN_PIXELS),
      "+": () => zoomBy(ZOOM_STEP),
      "=": () => zoomBy(ZOOM_STEP),  // the same key, without Shift
      "-": () => zoomBy(1 / ZOOM_STEP),
      Home: fit,
      Enter: () => select(mostVisited(selected)),
      Backspace: () => select(selected.parent),
    }[event.key];
    if (!action || !isShortcut(event)) return;
    event.preventDefault();
    action();
  };
  byId("zoom-in").onclick = () => zoomBy(ZOOM_STEP);
  byId("zoom-out").onclick = () => zoomBy(1 / ZOOM_STEP);
  byId("fit").onclick = fit;
  byId("up").onclick = () => select(selected.parent);
  byId("uct").onchange = draw;
  new ResizeObserver(draw).observe(canvas);
  byId("scale").style.background = `linear-gradient(to right, ${COLOURS.map((each) => `rgb(${each})`)})`;
  return {show, pause};
}
