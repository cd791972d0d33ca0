/* Lays out the page: a section for each result, with its charts, its figures and its origin. */

const SECTIONS = new Map([
    ["readamp", {title: "Read amplification", draw: readampFigures}],
    ["sweep", {title: "Sweep", draw: sweepFigures}],
    ["plan", {title: "Plan", draw: planFigure}],
    ["filters", {title: "Filters on their own", draw: filtersFigures}],
    ["run", {title: "Workloads", draw: workloadFigures}],
    ["replay", {title: "A replayed trace", draw: workloadFigures}],
    ["timeline", {title: "Timeline of a load", draw: timelineFigures}],
    [undefined, {title: "Tables", draw: result => mapFigure(result.tables)}],
]);

/* Results of one family are also drawn together, ahead of their own sections. */
const OVERLAYS = [
    {title: "Reads, overlaid", members: ["readamp", "sweep"], draw: overlaidReads},
    {title: "Workloads, overlaid", members: ["run", "replay"], draw: overlaidWorkloads},
];

const isObject = value => value !== null && typeof value === "object";

function cellText(value) {
    if (Number.isInteger(value)) return String(value);
    if (isNumber(value)) return String(Number(value.toPrecision(5)));
    return visible(isObject(value) ? `(${Object.keys(value).length})` : (value ?? "–"));
}

/* Every scalar outside the result's lists, with "object.name" for those one level down. */
function scalarsOf(result) {
    return Object.entries(result)
        .filter(([name]) => name !== "summary")
        .flatMap(([name, value]) => {
            if (Array.isArray(value)) return [];
            if (!isObject(value)) return [[name, cellText(value)]];
            return Object.entries(value).map(([inner, each]) => [
                `${name}.${inner}`,
                cellText(each),
            ]);
        });
}

/* The numbers behind the charts, for whoever cannot see them or wants them exactly. */
function appendix(result) {
    const lists = Object.entries(result).filter(
        ([, value]) => Array.isArray(value) && isObject(value[0]),
    );
    const gridOf = rows => {
        const names = distinct(rows.flatMap(Object.keys));
        return grid(
            names,
            rows.map(row => names.map(name => shorten(cellText(row[name]), 400))),
        );
    };
    return html(
        "div",
        {class: "appendix"},
        folded("Settings and machine", () => facts(scalarsOf(result))),
        lists.map(([name, rows]) =>
            folded(`Figures: ${name} (${number(rows.length)})`, () => gridOf(rows)),
        ),
    );
}

function origin({command, database, version, seed, machine, file_system}) {
    const parts = [
        version && `winnow ${version}`,
        seed !== undefined && `seed ${seed}`,
        machine?.cpu,
        machine?.cores && count(machine.cores, "core"),
        file_system,
    ];
    const source = command ?? database;
    return [
        source && note(html("code", {}, visible(source))),
        note(visible(parts.filter(Boolean).join(" · "))),
    ];
}

/* A result that was edited, or comes from another version, must not take the others with it. */
function chartsOf(draw, result) {
    try {
        return draw?.(result) ?? note("There is no chart for this result.");
    } catch (error) {
        return html("p", {class: "failure"}, `This result could not be drawn: ${error.message}`);
    }
}

function titleOf(result) {
    const title = SECTIONS.get(result.benchmark)?.title ?? visible(result.benchmark);
    return ["k", "load"].includes(result.sweep) ? `${title}: ${result.sweep}` : title;
}

function section(result, id, title) {
    const remarks = Array.isArray(result.notes) ? result.notes : [];
    return html(
        "section",
        {id},
        html("h2", {}, title),
        origin(result),
        result.summary && html("p", {}, visible(result.summary)),
        chartsOf(SECTIONS.get(result.benchmark)?.draw, result),
        remarks.length > 0 &&
            html(
                "ul",
                {class: "note remarks"},
                remarks.map(text => html("li", {}, visible(text))),
            ),
        appendix(result),
    );
}

function overlaySection({title, members, draw}, results) {
    const family = results.filter(result => members.includes(result.benchmark));
    const commands = family.map(result =>
        html("li", {}, html("code", {}, visible(result.command ?? result.benchmark))),
    );
    return (
        family.length > 1 &&
        html(
            "section",
            {class: "overlay"},
            html("h2", {}, title),
            html("ol", {class: "note"}, commands),
            chartsOf(draw, family),
        )
    );
}

function layOut(results) {
    const plain = results.map(titleOf);
    const titles = plain.map((title, i) =>
        plain.indexOf(title) === plain.lastIndexOf(title)
            ? title
            : `${title} ${plain.slice(0, i + 1).filter(other => other === title).length}`,
    );
    fill(document.querySelector("main"), {}, [
        results.length > 1 &&
            html(
                "nav",
                {},
                titles.map((title, i) => html("a", {href: `#result-${i + 1}`}, title)),
            ),
        note("Point at a chart or tap it for its figures, or tab to it and use the arrow keys."),
        OVERLAYS.map(overlay => overlaySection(overlay, results)),
        results.map((result, i) => section(result, `result-${i + 1}`, titles[i])),
    ]);
    Plot.fitAll();
    /* Drawing may have brought a scroll bar, which narrows the page. */
    Plot.fitAll();
    addEventListener("resize", Plot.fitAll);
}

layOut([JSON.parse(document.getElementById("results").textContent)].flat());
