// What a policy says of one move: a sentence, and a row for each column.

// The gain as a bar from zero, and its lower bound as a whisker.
function gainBars({gains, bounds}) {
  const figures = [0, ...Object.values(gains), ...Object.values(bounds)];
  const low = Math.min(...figures), span = Math.max(...figures) - low || 1;
  const x = (figure) => 1 + 70 * (figure - low) / span;
  const line = (d, stroke, width) => shape("path", {d, stroke, "stroke-width": width});
  return (column) => {
    const bar = shape("svg", {class: "bar"}, line(`M${x(0)} 0v12`, "var(--muted)", 1));
    if (!(column in gains)) return bar;
    const gain = gains[column];
    bar.append(line(`M${x(0)} 6H${x(gain)}`, gain > 0 ? "#5cb888" : "#e3a19c", 10));
    if (column in bounds) bar.append(line(`M${x(gain)} 6H${x(bounds[column])}m0 -4v8`, "var(--ink)", 1));
    return bar;
  };
}

function explanationTable(explanation) {
  const bar = gainBars(explanation), headers = explanation.figures.map(([header]) => element("th", "", header));
  const rows = explanation.notes.map((note, column) => element(
    "tr", column === explanation.column ? "chosen" : "",
    element("td", "", String(column)),
    element("td", "", bar(column)),
    ...explanation.figures.map(([, cells]) => element("td", "", cells[column])),
    element("td", "text", note),
  ));
  const head = element("tr", "", element("th", "", "col"), element("th"), ...headers, element("th"));
  return element("table", "", head, ...rows);
}

function explanationParts(arm, move, number) {
  const {explanation} = move, parts = [];
  let why = explanation ? explanation.why : `${arm.label} was not asked again at this move.`;
  if (explanation && !move.asked) why = `No switch, so these are the values of the base, ${arm.base}. ${why}`;
  else if (explanation && explanation.column !== move.column) {
    why = `The stored game played column ${move.column}, but today's ${arm.label} does not. ${why}`;
  }
  parts.push(element("p", "why", why));
  if (explanation?.figures.length) {
    parts.push(explanationTable(explanation), element("p", "muted", explanation.legend.join(" · ")));
  }
  if (!move.asked) {
    const command = `${DATA.command} ${number}${arm.name === "baseline" ? " arm=baseline" : ""}`;
    parts.push(element("p", "muted", `To ask ${arm.label}: `, element("code", "", command)));
  }
  return parts;
}
