// Runs the controls of tree_view.html. The result's `show` takes the data of a tree.
function treeView() {
  const canvas = byId("canvas"), slider = byId("slider");
  const MAX_ZOOM = 60, DRAG_PIXELS = 4, PLAY_MILLISECONDS = 80;
  let tree, root, selected, zoom = 1, pan = [0, 0], timer = null;

  // As the policy would choose if it stopped here: by visits, and then by value.
  function bestMove() {
    if (root.visits === tree.iterations) return root.children.find((node) => node.column === tree.column);
    const tried = root.children.filter((node) => node.visits);
    return tried.sort((a, b) => b.visits - a.visits || b.value - a.value)[0];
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
    const rows = selected.children.filter((node) => node.visits).map((node) => {
      const figures = [whole(node.visits), whole(node.value), ...(scored ? [node.score.toFixed(3)] : [])];
      const made = row("td", nameOf(node), ...figures);
      made.classList.toggle("best", node === best);
      made.onclick = () => select(node);
      return made;
    });
    const head = row("th", "", "visits", "value", ...(scored ? ["UCT"] : []));
    byId("children").replaceChildren(...(rows.length ? [head, ...rows] : []));
    byId("up").disabled = selected === root;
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

  function select(node) {
    selected = node;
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
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const {left, top, width, height} = canvas.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    zoomBy(Math.exp(-pixels / 400), [event.clientX - left - width / 2, event.clientY - top - height / 2]);
  }, {passive: false});
  canvas.onpointerdown = (down) => {
    const from = pan, node = tree.nodes[down.target.closest(".node")?.dataset.node];
    let dragged = false;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = ({clientX, clientY}) => {
      const moved = [clientX - down.clientX, clientY - down.clientY];
      dragged ||= Math.hypot(...moved) > DRAG_PIXELS;
      if (dragged) pan = from.map((offset, axis) => offset + moved[axis]);
      moveView();
    };
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = null;
      if (node && !dragged) select(node);
    };
  };
  byId("zoom-in").onclick = () => zoomBy(1.5);
  byId("zoom-out").onclick = () => zoomBy(1 / 1.5);
  byId("fit").onclick = () => {
    [zoom, pan] = [1, [0, 0]];
    draw();
  };
  byId("up").onclick = () => select(selected.parent);
  byId("uct").onchange = draw;
  new ResizeObserver(draw).observe(canvas);
  byId("scale").style.background = `linear-gradient(to right, ${COLOURS.map((each) => `rgb(${each})`)})`;
  return {show, pause};
}
