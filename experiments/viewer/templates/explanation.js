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
  const bar = gainBars(explanation), {headers, rows} = explanation.table;
  const row = (tag, className, [column, ...cells], picture) => element(
    "tr", className,
    element(tag, "", column),
    element(tag, "gain-bar", picture),
    ...cells.slice(0, -1).map((cell) => element(tag, "", cell)),
    element(tag, "text note", cells.at(-1)),
  );
  const body = rows.map((cells, column) => row("td", column === explanation.column ? "chosen" : "", cells, bar(column)));
  const table = element("table", "", row("th", "", headers, ""), ...body);
  table.style.setProperty("--columns", headers.length - 1);
  return element("div", "figures", table);
}

// The table and the meaning of its terms; nothing for a policy that gives no figures.
function explanationFigures(explanation) {
  if (!explanation?.table) return [];
  const terms = explanation.table.notes.map((line) => {
    const [term, ...meaning] = line.split(": ");
    return element("li", "", element("b", "", term), `: ${meaning.join(": ")}`);
  });
  return [explanationTable(explanation), element("ul", "terms muted", ...terms)];
}
