// Draws a policy's figures for one position, with a row for each column.

// The gain as a bar from zero, and its lower bound as a whisker.
function gainBars({gains, bounds}) {
  const figures = [0, ...Object.values(gains), ...Object.values(bounds)];
  const low = Math.min(...figures), span = Math.max(...figures) - low || 1;
  const x = (figure) => 1 + 70 * (figure - low) / span;
  const line = (d, stroke, width) => shape("path", {d, stroke, "stroke-width": width});
  return (column) => {
    const bar = shape("svg", {}, line(`M${x(0)} 0v12`, "var(--muted)", 1));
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
    element("td", "gain-bar", bar(column)),
    ...explanation.figures.map(([, cells]) => element("td", "", cells[column])),
    element("td", "text note", note),
  ));
  const head = element("tr", "", element("th", "", "column"), element("th", "gain-bar"), ...headers, element("th", "note"));
  return element("table", "", head, ...rows);
}

// The table and the meaning of its terms; nothing for a policy that gives no figures.
function explanationFigures(explanation) {
  if (!explanation?.figures.length) return [];
  const terms = explanation.legend.map((line) => {
    const [term, ...meaning] = line.split(": ");
    return element("li", "", element("b", "", term), `: ${meaning.join(": ")}`);
  });
  return [explanationTable(explanation), element("ul", "terms muted", ...terms)];
}
