/* The stepper of `winnow-bench timeline`. Steps list only what changed, so the tree at a step is
   found by replaying those before it. */

/* A Map from table number to {table, arrival, run}. A table's own `run` goes stale as newer runs
   appear, so its lane is the run that it had when it arrived on its level. */
function treeAfter(steps, stepCount) {
    const tree = new Map();
    steps.slice(0, stepCount).forEach((step, arrival) => {
        step.removed.forEach(table => tree.delete(table));
        for (const table of step.added) {
            const stayed = table.change === "refiltered" && tree.get(table.table);
            tree.set(table.table, {arrival, run: table.run, ...stayed, table});
        }
    });
    return tree;
}

/* Compactions rewrite a leveled run piece by piece, so below level 0 tables that do not overlap
   share a lane whenever they arrived. */
function lanesOf(tree, scale) {
    const places = sorted(tree.values(), place => scale.spanOf(place.table)[0]);
    return sorted(
        groups(places, place => place.table.level),
        ([level]) => level,
    ).flatMap(([level, members]) => {
        const isOneRun =
            level > 0 &&
            members.every(
                (place, i) =>
                    i === 0 ||
                    scale.spanOf(members[i - 1].table)[1] <= scale.spanOf(place.table)[0],
            );
        const newestFirst = [...members].sort((a, b) => b.arrival - a.arrival || a.run - b.run);
        const runs = isOneRun
            ? [members]
            : groups(newestFirst, place => `${place.arrival}/${place.run}`).map(([, run]) => run);
        return runs.map(run => ({level, tables: run.map(place => place.table)}));
    });
}

function stepSentence(step, gone) {
    const keysIn = tables =>
        count(
            sum(tables, table => table.keys),
            "key",
        );
    const changed = change => step.added.filter(table => table.change === change);
    const bitsIn = tables =>
        number((sum(tables, table => table.filter_bytes) * 8) / sum(tables, table => table.keys));
    const [built, moved, refiltered] = ["built", "moved", "refiltered"].map(changed);
    const deeds = [
        gone.length > 0 && `removed ${count(gone.length, "table")} of ${keysIn(gone)}`,
        built.length > 0 &&
            `built ${count(built.length, "table")} of ${keysIn(built)} at ${bitsIn(built)} filter bits per key`,
        moved.length > 0 && `moved ${count(moved.length, "table")}`,
        refiltered.length > 0 &&
            `rebuilt ${count(refiltered.length, "filter")} at ${bitsIn(refiltered)} bits per key`,
    ].filter(Boolean);
    return (
        `This ${step.event} ${listed(deeds) || "changed no table"}. ` +
        (step.reason ? `Why: ${step.reason}. ` : "") +
        `The tree now has ${count(step.runs, "sorted run")}, ` +
        `and an absent key costs ${number(step.reads_per_absent)} file reads ` +
        `(predicted: ${number(step.predicted_reads_per_absent)}).`
    );
}

function changesGrid(step, gone) {
    const line = (change, table) => [
        `${table.table} ${change}`,
        table.level,
        number(table.keys),
        number(table.filter_bits_per_key),
        percent(table.predicted_rate),
        table.filter,
    ];
    return grid(
        ["table", "level", "keys", "bits per key", "predicted rate", "filter"],
        [
            ...gone.map(table => line("removed", table)),
            ...step.added.map(table => line(table.change, table)),
        ],
    );
}

function wastedReadsFigure(steps, currentStep) {
    const heading = {name: "timeline", title: "Wasted reads as the tree grows"};
    const points = field =>
        steps.map((step, i) => ({
            x: i + 1,
            y: step[field],
            facts: [
                ["event", step.event],
                ["reason", step.reason ?? "not recorded"],
                ["predicted", number(step.predicted_reads_per_absent)],
                ["sorted runs", step.runs],
                ["keys written", number(step.keys_written)],
            ],
        }));
    const {plot, nodes} = linePlot({
        ...heading,
        height: 240,
        cursor: currentStep,
        events: {
            name: "compaction",
            style: seriesStyle(2),
            dash: DASH.bound,
            at: steps.filter(step => step.event === "compaction").map(step => step.step),
        },
        x: {title: "step", whole: true},
        y: {title: "file reads per absent key"},
        series: [
            {
                style: seriesStyle(1),
                dash: DASH.predicted,
                name: "predicted",
                points: points("predicted_reads_per_absent"),
            },
            {name: "measured", style: seriesStyle(0), points: points("reads_per_absent")},
        ],
    });
    const worst = most(steps, step => step.reads_per_absent ?? 0);
    const events = groups(steps, step => step.event).map(
        ([event, same]) =>
            `${number(same.length)} ${event}${same.length === 1 ? "" : event === "flush" ? "es" : "s"}`,
    );
    const sentence =
        `Over ${listed(events)}, file reads per absent key peak at ${number(worst.reads_per_absent)} ` +
        `(step ${steps.indexOf(worst) + 1}) and end at ${number(steps.at(-1).reads_per_absent)}.`;
    return {
        plot,
        node: figure({
            ...heading,
            guide:
                "The reads that an absent key wastes after each step: a flush adds a run, and a " +
                "compaction merges runs. The solid upright line is the step shown below.",
            content: nodes,
            sentence,
        }),
    };
}

/* Buttons and a slider over steps 1 to `last`. They are never truly disabled, since a disabled
   button would drop the keyboard's focus. */
function stepControls(last, onStep) {
    const slider = html("input", {
        type: "range",
        min: 1,
        max: last,
        value: 1,
        "aria-label": "Step",
    });
    const position = html("output");
    const [back, forward] = ["Previous", "Next"].map(label =>
        html("button", {type: "button"}, label),
    );
    function go(step) {
        slider.value = step;
        position.textContent = `Step ${slider.value} of ${last}`;
        back.setAttribute("aria-disabled", slider.valueAsNumber === 1);
        forward.setAttribute("aria-disabled", slider.valueAsNumber === last);
        onStep(slider.valueAsNumber);
    }
    slider.addEventListener("input", () => go(slider.valueAsNumber));
    back.addEventListener("click", () => go(slider.valueAsNumber - 1));
    forward.addEventListener("click", () => go(slider.valueAsNumber + 1));
    return {go, node: html("div", {class: "controls"}, back, forward, position, slider)};
}

function timelineFigures({steps}) {
    if (steps.length === 0) return note("The load ended before any table was written.");
    const scale = keyScale(steps.flatMap(step => step.added));
    let current = 1;
    const mapOf = (label, stepCount, isTouched, touchedLook) =>
        new Plot(label, width => {
            const look = table => ({
                fill: rateColour(table.predicted_rate),
                class: isTouched(steps[current - 1], table) ? touchedLook : undefined,
            });
            return drawMap(lanesOf(treeAfter(steps, stepCount()), scale), scale, width, look);
        });
    const before = mapOf(
        "The tree before the step",
        () => current - 1,
        (step, table) => step.removed.includes(table.table),
        "gone",
    );
    const after = mapOf(
        "The tree after the step",
        () => current,
        (step, table) => step.added.includes(table),
        "built",
    );
    const reads = wastedReadsFigure(steps, () => current);
    const sentence = html("span", {"aria-live": "polite"});
    const changes = html("div");
    const controls = stepControls(steps.length, step => {
        current = step;
        const earlier = treeAfter(steps, current - 1);
        const gone = steps[current - 1].removed.map(table => earlier.get(table).table);
        sentence.textContent = stepSentence(steps[current - 1], gone);
        changes.replaceChildren(changesGrid(steps[current - 1], gone));
        [reads.plot, before, after].forEach(plot => plot.redraw());
    });
    controls.go(1);
    const pane = (title, plot) => html("div", {}, html("h4", {}, title), plot.node);
    const panes = html(
        "div",
        {class: "panes"},
        pane("Before: dashed tables go", before),
        pane("After: outlined tables are new or changed", after),
    );
    return [
        reads.node,
        figure({
            name: "stepper",
            title: "Step by step",
            guide: "The tables before and after one step, coloured by their false-positive rate.",
            sentence,
            content: [controls.node, panes, rateLegend()],
        }),
        changes,
    ];
}
