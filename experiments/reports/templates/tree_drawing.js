// The tree as rings around its root. Places come from the finished tree, so nodes never move.
const {nodes, steps} = DATA, root = nodes[0];
const COLOURS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const LEAST_SHARE = 0.07;  // of the circle, for each of the root's columns
const LABELLED_RADIUS = 9;  // a smaller node has its label above it

for (const node of nodes) {
  node.parent = nodes[node.parent];
  node.children = [];
  node.parent?.children.push(node);
  node.depth = node.parent ? node.parent.depth + 1 : 0;
  node.earned = (node.parent?.earned ?? 0) + node.points;  // since the root
}

function goToStep(last) {
  for (const node of nodes) node.visits = 0;
  for (const {changes} of steps.slice(0, last + 1)) {
    for (const [at, visits, value, score] of changes) {
      Object.assign(nodes[at], {visits, score, value: nodes[at].earned + value});
    }
  }
}

function layOut() {
  const leaves = (node) => node.leaves = node.children.reduce((sum, each) => sum + leaves(each), 0) || 1;
  const rings = Math.max(...nodes.map((node) => node.depth));
  function place(node, start, arc) {
    Object.assign(node, {arc, angle: start + arc / 2, reach: (node.depth / rings) ** 0.85});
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

goToStep(steps.length - 1);
layOut();
const ITERATIONS = root.visits;
const ranked = nodes.map((node) => node.value).sort((a, b) => a - b);
// A few lost games would otherwise leave all the rest one colour.
const [LOW, HIGH] = [0.05, 0.95].map((share) => ranked[Math.floor(share * ranked.length)]);

function colour(value) {
  const along = Math.max(0, Math.min(1, (value - LOW) / (HIGH - LOW || 1))) * (COLOURS.length - 1);
  const stop = Math.min(Math.floor(along), COLOURS.length - 2), [from, to] = COLOURS.slice(stop);
  return `rgb(${from.map((part, at) => Math.round(part + (to[at] - part) * (along - stop)))})`;
}

function outline({kind}, r) {
  if (kind === "chance") return `M${-r} ${-r}H${r}V${r}H${-r}z`;
  const circle = `M${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
  return kind === "end" ? `${circle}M${-r} ${-r}L${r} ${r}M${-r} ${r}L${r} ${-r}` : circle;
}

// `radius` is the outer ring's, in pixels. Nodes grow more slowly, so that zooming parts them.
function drawTree({radius, zoom, best, latest, selected, uct}) {
  const point = (reach, angle) => [Math.cos(angle), Math.sin(angle)].map((part) => part * reach * radius);
  const onPath = new Set(), edges = [], marks = [], labels = [];
  for (let node = latest; node; node = node.parent) onPath.add(node);
  nodes.forEach((node, index) => {
    if (!node.visits) return;
    const {parent, reach, angle} = node, [x, y] = point(reach, angle);
    const share = Math.sqrt(node.visits / ITERATIONS), r = (1.8 + 22 * share) * zoom ** 0.4;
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
      d: outline(node, r), transform: `translate(${x} ${y})`, fill: colour(node.value),
      class: classes.filter(Boolean).join(" "), "data-node": index,
    }, shape("title", {}, `${nameOf(node)}: ${whole(node.visits)} visits, value ${whole(node.value)}`)));
    if (node.kind !== "chance") return;
    const room = parent === root ? Infinity : node.arc * reach * radius;
    const label = (kind, down, text) => labels.push(shape("text", {class: kind, x, y: y + down}, text));
    if (room > 24) label("name", r < LABELLED_RADIUS ? -r - 8 : 0, String(node.column));
    if (node === best) label("name", r < LABELLED_RADIUS ? -r - 22 : -r - 11, "best");
    if (uct && room > 40) label("uct", r + 10, node.score.toFixed(3));
  });
  byId("edges").replaceChildren(...edges);
  byId("nodes").replaceChildren(...marks);
  byId("labels").replaceChildren(...labels);
}

function nameOf(node) {
  if (node.kind === "chance") return `column ${node.column}`;
  if (node === root) return "root";
  return `${node.kind === "end" ? "game over" : `next disc ${node.disc}`}, +${whole(node.points)}`;
}
