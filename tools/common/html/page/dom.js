/* Builds elements. A string always becomes a text node: nothing on this page parses markup. */

function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (value !== undefined) node.setAttribute(name, value);
    }
    for (const child of children.flat(Infinity)) {
        if (child) node.append(child);
    }
    return node;
}

const html = (tag, attributes = {}, ...children) =>
    fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const label = (x, y, text, anchor) => svg("text", {x, y, "text-anchor": anchor}, text);
const axisTitle = (...place) => fill(label(...place), {class: "title"}, []);

const note = text => text && html("p", {class: "note"}, text);

/* [name, value] pairs; a pair without a value is left out. */
const facts = pairs =>
    html(
        "dl",
        {},
        pairs
            .filter(([, value]) => value !== undefined && value !== "–")
            .map(([name, value]) => [html("dt", {}, name), html("dd", {}, String(value))]),
    );

function grid(headings, rows) {
    const line = (tag, cells) =>
        html(
            "tr",
            {},
            cells.map(cell => html(tag, {}, String(cell))),
        );
    return html(
        "div",
        {class: "scroller", tabindex: 0},
        html(
            "table",
            {},
            html("thead", {}, line("th", headings)),
            html(
                "tbody",
                {},
                rows.map(row => line("td", row)),
            ),
        ),
    );
}

/* Its content is built when it is first opened, since it may have thousands of rows. */
function folded(summary, build) {
    const details = html("details", {}, html("summary", {}, summary));
    details.addEventListener("toggle", () => details.append(build()), {once: true});
    return details;
}
