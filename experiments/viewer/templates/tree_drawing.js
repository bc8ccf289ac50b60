// Draws a search tree as rings around its root.
const COLOURS = [[88, 40, 130], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const LEAST_SHARE = 0.1;  // of the circle, for each of the root's columns
const FIRST_RING = 0.36;  // of the radius at least, which leaves room for those columns' labels
const LABELLED_RADIUS = 7;  // a smaller node has its label beside it

// Links the nodes, and lays them out as in the finished tree, so that they never move as it grows.
function readTree(data) {
  const {nodes, steps} = data, root = nodes[0];
  for (const node of nodes) {
    node.parent = nodes[node.parent];
    node.children = [];
    node.parent?.children.push(node);
    node.depth = node.parent ? node.parent.depth + 1 : 0;
    node.earned = (node.parent?.earned ?? 0) + node.points;  // since the root
  }
  goToStep(data, steps.length - 1);
  layOut(nodes);
  const ranked = nodes.map((node) => node.value).sort((a, b) => a - b);
  // A few lost games would otherwise leave all the rest one colour.
  const [low, high] = [0.05, 0.95].map((share) => ranked[Math.floor(share * ranked.length)]);
  return {...data, root, iterations: root.visits, low, high};
}

function goToStep({nodes, steps}, last) {
  for (const node of nodes) node.visits = 0;
  for (const {changes} of steps.slice(0, last + 1)) {
    for (const [at, visits, value, score] of changes) {
      Object.assign(nodes[at], {visits, score, value: nodes[at].earned + value});
    }
  }
}

function layOut(nodes) {
  const leaves = (node) => node.leaves = node.children.reduce((sum, each) => sum + leaves(each), 0) || 1;
  const root = nodes[0], rings = Math.max(...nodes.map((node) => node.depth));
  const first = Math.max(FIRST_RING, 1 / rings);
  const reach = (depth) => depth && first + (1 - first) * ((depth - 1) / (rings - 1 || 1)) ** 0.85;
  function place(node, start, arc) {
    Object.assign(node, {arc, angle: start + arc / 2, reach: reach(node.depth)});
    const shares = node.children.sort((a, b) => a.column - b.column)
      .map((each) => Math.max(each.leaves, node === root ? LEAST_SHARE * root.leaves : 0));
    const total = shares.reduce((sum, share) => sum + share, 0);
    node.children.forEach((each, index) => {
      place(each, start, arc * shares[index] / total);
      start += each.arc;
    });
  }
  leaves(root);
  place(root, -Math.PI / 2, 2 * Math.PI);
}

function colour({low, high}, value) {
  const along = Math.max(0, Math.min(1, (value - low) / (high - low || 1))) * (COLOURS.length - 1);
  const stop = Math.min(Math.floor(along), COLOURS.length - 2), [from, to] = COLOURS.slice(stop);
  return `rgb(${from.map((part, at) => Math.round(part + (to[at] - part) * (along - stop)))})`;
}

function outline({kind}, r) {
  if (kind === "chance") return `M${-r} ${-r}H${r}V${r}H${-r}z`;
  const circle = `M${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
  return kind === "end" ? `${circle}M${-r} ${-r}L${r} ${r}M${-r} ${r}L${r} ${-r}` : circle;
}

// Labels the columns, the root's first. A label takes the first free place around its node, and
// deeper in the tree is left out if there is none. Zooming in makes room.
function treeLabels({root, nodes}, radius, best, uct) {
  const columns = nodes.filter((node) => node.visits && node.kind === "chance");
  const top = columns.filter((node) => node.parent === root), labels = [];
  const taken = [root, ...top].map(({x, y, r}) => ({x, y, w: r + 1, h: r + 1}));  // centres and half sizes
  const isFree = (box) => taken.every(({x, y, w, h}) => Math.abs(x - box.x) > w + box.w || Math.abs(y - box.y) > h + box.h);
  function beside(node, kind, text) {
    const w = 4.2 * text.length, h = 8;
    for (const gap of node.parent === root ? [3, 14, 28, 44] : [2]) {
      for (const eighths of [0, 1, -1, 2, -2, 3, -3, 4]) {
        const turn = node.angle + eighths * Math.PI / 4, [dx, dy] = [Math.cos(turn), Math.sin(turn)];
        const far = Math.min((node.r + w + gap) / Math.abs(dx), (node.r + h + gap) / Math.abs(dy));
        const box = {x: node.x + far * dx, y: node.y + far * dy, w, h};
        if (!isFree(box)) continue;
        taken.push(box);
        if (gap > 3) labels.unshift(shape("path", {d: `M${node.x + node.r * dx} ${node.y + node.r * dy}L${box.x} ${box.y}`}));
        return labels.push(shape("text", {class: kind, x: box.x, y: box.y}, text));
      }
    }
  }
  function name(node) {
    const {x, y, r} = node, text = String(node.column), box = {x, y, w: 5, h: 8};
    if (node.parent !== root && r < LABELLED_RADIUS) return beside(node, "name", text);
    if (node.parent !== root && !isFree(box)) return;
    taken.push(box);
    labels.push(shape("text", {class: "name", x, y}, text));
  }
  const score = (node) => uct && beside(node, "uct", node.score.toFixed(3));
  top.forEach(name);
  top.forEach(score);
  if (best) beside(best, "name", "best");
  const room = (node) => node.parent === root ? 0 : node.arc * node.reach * radius;
  for (const node of columns.filter((each) => room(each) > 24).sort((a, b) => b.visits - a.visits)) {
    name(node);
    if (room(node) > 40) score(node);
  }
  return labels;
}

// `radius` is the outer ring's, in pixels. Nodes grow more slowly, so that zooming parts them.
function drawTree(tree, {radius, best, latest, selected, uct}) {
  const point = (reach, angle) => [Math.cos(angle), Math.sin(angle)].map((part) => part * reach * radius);
  const {root, nodes} = tree, onPath = new Set(), edges = [], marks = [];
  for (let node = latest; node; node = node.parent) onPath.add(node);
  nodes.forEach((node, index) => {
    if (!node.visits) return;
    const {parent, reach, angle} = node, [x, y] = point(reach, angle);
    const share = Math.sqrt(node.visits / tree.iterations), size = (1.8 + 22 * share) * (radius / 320) ** 0.45;
    const r = parent === root ? Math.max(size, LABELLED_RADIUS) : size;
    Object.assign(node, {x, y, r});
    if (parent) {
      const middle = (parent.reach + reach) / 2;
      const bend = [point(middle, parent === root ? angle : parent.angle), point(middle, angle)];
      edges.push(shape("path", {
        d: `M${point(parent.reach, parent.angle)}C${bend} ${x},${y}`,
        class: node === best ? "best" : onPath.has(node) ? "latest" : "",
        "stroke-width": (onPath.has(node) ? 1.2 : 0.4) + 6 * share,
      }));
    }
    const classes = ["node", node.kind, node === best && "best", node === selected && "selected"];
    marks.push(shape("path", {
      d: outline(node, r), transform: `translate(${x} ${y})`, fill: colour(tree, node.value),
      class: classes.filter(Boolean).join(" "), "data-node": index,
    }, shape("title", {}, `${nameOf(node)}: ${whole(node.visits)} visits, value ${whole(node.value)}`)));
  });
  byId("edges").replaceChildren(...edges);
  byId("nodes").replaceChildren(...marks);
  byId("labels").replaceChildren(...treeLabels(tree, radius, best, uct));
}

function nameOf(node) {
  if (node.kind === "chance") return `column ${node.column}`;
  if (!node.parent) return "root";
  return `${node.kind === "end" ? "game over" : `next disc ${node.disc}`}, +${whole(node.points)}`;
}
