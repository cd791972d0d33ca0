/* The frame around every chart, and saving a chart as an SVG file. */

const SAVED_STYLES = [
    "fill",
    "fill-opacity",
    "stroke",
    "stroke-width",
    "stroke-dasharray",
    "font-size",
];

/* A copy that needs no style sheet, placed at x and y. */
function standalone(drawing, x, y) {
    const copy = drawing.cloneNode(true);
    const copies = copy.querySelectorAll("*");
    drawing.querySelectorAll("*").forEach((node, i) => {
        const style = getComputedStyle(node);
        for (const name of SAVED_STYLES) copies[i].setAttribute(name, style.getPropertyValue(name));
    });
    const {width, height} = drawing.getBoundingClientRect();
    return fill(copy, {x, y, width, height}, []);
}

/* The figure's headings, legend and drawings, each where it lies on the page. */
function svgFileOf(figureNode) {
    const MARGIN = 12;
    const origin = figureNode.getBoundingClientRect();
    const page = getComputedStyle(document.body);
    const placeOf = node => {
        const box = node.getBoundingClientRect();
        return {x: box.left - origin.left + MARGIN, y: box.top - origin.top + MARGIN, box};
    };
    const drawings = [...figureNode.querySelectorAll("svg")];
    const words = [...figureNode.querySelectorAll("h3, h4, .legend span")].map(node => {
        const {x, y, box} = placeOf(node);
        const {color, fontSize, fontWeight} = getComputedStyle(node);
        const look = {fill: color, "font-size": fontSize, "font-weight": fontWeight};
        return svg("text", {x, y: y + box.height * 0.72, ...look}, node.textContent);
    });
    const last = placeOf(drawings.at(-1));
    const size = {width: origin.width + 2 * MARGIN, height: last.y + last.box.height + MARGIN};
    const file = svg(
        "svg",
        {...size, viewBox: `0 0 ${size.width} ${size.height}`, "font-family": page.fontFamily},
        svg("rect", {...size, fill: page.backgroundColor}),
        words,
        drawings.map(node => standalone(node, placeOf(node).x, placeOf(node).y)),
    );
    return new XMLSerializer().serializeToString(file);
}

function saveAsSvg(figureNode) {
    /* The file has no room for the page's notes, so the layout is taken without them. */
    figureNode.classList.add("saving");
    const file = new Blob([svgFileOf(figureNode)], {type: "image/svg+xml"});
    figureNode.classList.remove("saving");
    html("a", {
        href: URL.createObjectURL(file),
        download: `${figureNode.dataset.chart}.svg`,
    }).click();
}

/* Every chart is one of these: its title, what it shows, the drawing, and what the data says. */
function figure({name, title, guide, content, sentence}) {
    const save = content && html("button", {type: "button", class: "save"}, "Save as SVG");
    const node = html(
        "figure",
        {"data-chart": name},
        html("h3", {}, title),
        note(guide),
        content,
        save,
        html("figcaption", {}, sentence),
    );
    save?.addEventListener("click", () => saveAsSvg(node));
    return node;
}
