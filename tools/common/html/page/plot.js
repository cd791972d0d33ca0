/* A drawing that is redrawn at its true width, so that text keeps its size on a phone, and whose
   figures are reached alike by mouse, touch and arrow keys.

   draw(width) returns {height, shapes, targets}. `targets` is a list of rows: left and right move
   along a row, up and down between rows. A target is a box {x, y, width, height} with a function
   describe() that returns {title, facts}. */

const REACH = 40; /* pixels between a pointer and a target that it still picks */

function distanceTo(box, x, y) {
    return Math.hypot(
        x - clamp(x, box.x, box.x + box.width),
        y - clamp(y, box.y, box.y + box.height),
    );
}

const middleOf = box => ({x: box.x + box.width / 2, y: box.y + box.height / 2});

function targetAt(targets, x, y) {
    const offCentre = box => Math.hypot(middleOf(box).x - x, middleOf(box).y - y);
    /* Of overlapping targets, the one whose middle is nearest. */
    const nearest = least(targets.flat(), box => distanceTo(box, x, y) + offCentre(box) / 1e4);
    return nearest && distanceTo(nearest, x, y) <= REACH ? nearest : undefined;
}

/* Where a key leads from `current`; undefined for a key that is not ours. */
function targetAfterKey(targets, current, key) {
    const rowIndex = Math.max(
        0,
        targets.findIndex(row => row.includes(current)),
    );
    const row = targets[rowIndex];
    const along = step => row[clamp(current ? row.indexOf(current) + step : 0, 0, row.length - 1)];
    const across = step =>
        !current
            ? row[0]
            : least(targets[rowIndex + step] ?? [current], box =>
                  Math.abs(middleOf(box).x - middleOf(current).x),
              );
    switch (key) {
        case "ArrowLeft":
            return along(-1);
        case "ArrowRight":
            return along(1);
        case "ArrowUp":
            return across(-1);
        case "ArrowDown":
            return across(1);
        case "Home":
            return row[0];
        case "End":
            return row.at(-1);
        default:
            return undefined;
    }
}

class Plot {
    #draw;
    #width = 0;
    #targets = [];
    #current;
    #canvas = svg("svg", {"aria-hidden": true});
    #mark = svg("rect", {class: "mark", rx: 3});
    #readout = html("div", {class: "readout", role: "status", hidden: ""});

    constructor(label, draw) {
        this.#draw = draw;
        this.node = html(
            "div",
            {
                class: "plot",
                tabindex: 0,
                role: "application",
                "aria-label": `${label}. The arrow keys move between its figures.`,
            },
            this.#canvas,
            this.#readout,
        );
        this.node.addEventListener("pointermove", event => this.#point(event));
        this.node.addEventListener("pointerdown", event => this.#point(event));
        this.node.addEventListener("keydown", event => this.#press(event));
        this.node.addEventListener("blur", () => this.#show());
        /* A finger leaves after every tap, and its figures should stay. */
        this.node.addEventListener(
            "pointerleave",
            event => event.pointerType === "mouse" && this.#show(),
        );
        Plot.all.push(this);
    }

    static all = [];

    /* Draws the plots that are new to the page or have changed width. */
    static fitAll() {
        for (const plot of Plot.all) {
            if (plot.node.clientWidth !== plot.#width) plot.redraw();
        }
    }

    redraw() {
        this.#width = this.node.clientWidth;
        if (this.#width === 0) return;
        const {height, shapes, targets} = this.#draw(this.#width);
        this.#canvas.replaceChildren();
        fill(this.#canvas, {width: this.#width, height}, shapes);
        this.#targets = targets.filter(row => row.length > 0);
        this.#show();
    }

    #point(event) {
        const origin = this.node.getBoundingClientRect();
        const target = targetAt(
            this.#targets,
            event.clientX - origin.left,
            event.clientY - origin.top,
        );
        if (target !== this.#current) this.#show(target);
    }

    #press(event) {
        if (event.key === "Escape") this.#show();
        if (this.#targets.length === 0 || event.altKey || event.ctrlKey || event.metaKey) return;
        const target = targetAfterKey(this.#targets, this.#current, event.key);
        if (!target) return;
        event.preventDefault();
        this.#show(target);
    }

    #show(target) {
        this.#current = target;
        this.#readout.hidden = !target;
        this.#mark.remove();
        if (!target) return;
        this.#canvas.append(
            fill(
                this.#mark,
                {
                    x: target.x - 2,
                    y: target.y - 2,
                    width: target.width + 4,
                    height: target.height + 4,
                },
                [],
            ),
        );
        const description = target.describe();
        this.#readout.replaceChildren(
            html("strong", {}, description.title),
            facts(description.facts),
        );
        this.#placeReadout(target);
    }

    /* Below the target, or above it where the window ends too soon. */
    #placeReadout(target) {
        const {offsetWidth: width, offsetHeight: height, style} = this.#readout;
        const origin = this.node.getBoundingClientRect().top;
        const below = target.y + target.height + 10;
        const above = target.y - height - 10;
        style.left = `${clamp(middleOf(target).x - width / 2, 0, this.#width - width)}px`;
        style.top = `${origin + below + height > innerHeight && origin + above > 0 ? above : below}px`;
    }
}
