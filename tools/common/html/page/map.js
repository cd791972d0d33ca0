/* The map of a tree: runs down, keys across, each table coloured by its false-positive rate. */

const RAMP = [
    [32, 72, 140],
    [38, 142, 158],
    [140, 200, 120],
    [250, 205, 80],
    [214, 69, 45],
];
const RAMP_DECADES = 6; /* from one in a million to 1; fixed, so that any two maps compare */
const UNKNOWN_RATE = "#9aa3ad";

function rateColour(rate) {
    if (!isNumber(rate)) return UNKNOWN_RATE;
    const place = clamp(1 + Math.log10(rate) / RAMP_DECADES, 0, 1) * (RAMP.length - 1);
    const stop = Math.min(Math.floor(place), RAMP.length - 2);
    const mixed = RAMP[stop].map((part, i) =>
        Math.round(part + (RAMP[stop + 1][i] - part) * (place - stop)),
    );
    return `rgb(${mixed.join(",")})`;
}

function rateLegend() {
    const [width, steps] = [340, 68];
    const tick = (share, anchor, text) => label(share * width, 44, text, anchor);
    return svg(
        "svg",
        {
            class: "ramp",
            viewBox: `0 0 ${width} 48`,
            role: "img",
            "aria-label":
                "Blue is a false-positive rate of one in a million or less; red is no filter.",
        },
        label(0, 12, "false-positive rate (log scale)"),
        Array.from({length: steps}, (_, i) =>
            svg("rect", {
                x: (i * width) / steps,
                y: 18,
                height: 12,
                width: width / steps + 0.5,
                fill: rateColour(10 ** ((i / (steps - 1) - 1) * RAMP_DECADES)),
            }),
        ),
        tick(0, "start", "≤ 0.0001%"),
        tick(1 / 3, "middle", "0.01%"),
        tick(2 / 3, "middle", "1%"),
        tick(1, "end", "no filter"),
    );
}

const absentProbes = table => (table.false_positives ?? 0) + (table.rejected ?? 0);
const isFiltered = table => table.filter !== "none";

function describeTable(table) {
    const observed = isNumber(table.observed_rate) ? percent(table.observed_rate) : "no probes yet";
    return {
        title: `Table ${table.table}, level ${table.level}`,
        facts: [
            ["first key", shorten(keyText(table, "smallest"), 80)],
            ["last key", shorten(keyText(table, "largest"), 80)],
            ["keys", number(table.keys)],
            ["size", bytes(table.table_bytes)],
            [
                "filter",
                isFiltered(table)
                    ? `${table.filter}, ${number(table.filter_bits_per_key)} bits per key`
                    : "none",
            ],
            [
                "range filter",
                table.range_filter_bytes > 0
                    ? `${number(table.range_filter_bits_per_key)} bits per key`
                    : "none",
            ],
            ["predicted rate", percent(table.predicted_rate)],
            ["observed rate", isFiltered(table) ? observed : undefined],
            ["false positives", absentProbes(table) ? number(table.false_positives) : undefined],
            ["rejections", absentProbes(table) ? number(table.rejected) : undefined],
        ],
    };
}

/* Lanes of {level, tables}, newest first. */
const runsOf = tables =>
    groups(tables, table => `${table.level}/${table.run}`).map(([, members]) => ({
        level: members[0].level,
        tables: members,
    }));

/* The first and last keys and, given room, the bounds that lie near the thirds between them. */
function keyAxis({bounds, title}, left, right, y) {
    const thirds = right - left > 560 ? [1 / 3, 2 / 3] : [];
    const inner = thirds.map(share => bounds.find(bound => Math.abs(bound.share - share) < 0.02));
    const room = Math.floor((right - left) / (thirds.length > 0 ? 5 : 2.1) / 7.7);
    const tick = (bound, anchor) => {
        const x = left + bound.share * (right - left);
        return [
            svg("path", {class: "axis", d: `M${x} ${y}v5`}),
            label(x, y + 18, shorten(bound.text, room), anchor),
        ];
    };
    return [
        bounds.length > 0 && tick(bounds[0], "start"),
        inner.map(bound => bound && tick(bound, "middle")),
        bounds.length > 1 && tick(bounds.at(-1), "end"),
        axisTitle((left + right) / 2, y + 38, `${title} →`, "middle"),
    ];
}

/* `look(table)` gives the attributes of a table's rectangle. */
function drawMap(lanes, scale, width, look, describe = describeTable) {
    const [left, right] = [28, width - 2];
    const pitch = clamp(Math.floor(360 / lanes.length), 7, 40);
    const shapes = [axisTitle(0, 14, "↓ level, a row for each sorted run")];
    let y = 18;
    const targets = lanes.map((lane, i) => {
        if (lane.level !== lanes[i - 1]?.level) {
            y += 8;
            shapes.push(label(0, y + pitch / 2 + 3, `L${lane.level}`));
        }
        const row = {y, height: pitch - Math.min(3, pitch / 5)};
        y += pitch;
        shapes.push(svg("rect", {class: "lane", x: left, width: right - left, ...row}));
        return lane.tables.map(table => {
            const [from, to] = scale.spanOf(table).map(share => left + share * (right - left));
            const box = {
                x: Math.min(from, right - 1),
                width: Math.max(1, to - from - (to - from > 4 ? 1 : 0)),
                ...row,
            };
            shapes.push(svg("rect", {...box, "data-table": table.table, ...look(table)}));
            return {...box, describe: () => describe(table)};
        });
    });

    if (lanes.length === 0) return {height: 48, shapes: [label(0, 14, "No tables yet.")], targets};
    return {height: y + 44, shapes: [shapes, keyAxis(scale, left, right, y)], targets};
}

function predictedRateOf(tables) {
    return (
        sum(tables, table => table.predicted_rate * table.keys) / sum(tables, table => table.keys)
    );
}

function mapSentence(tables) {
    const levels = groups(tables, table => table.level);
    const shape =
        `${count(tables.length, "table")} in ${count(runsOf(tables).length, "sorted run")} ` +
        `${tables.length === 1 ? "holds" : "hold"} ${count(
            sum(tables, table => table.keys),
            "key",
        )}.`;
    const filtered = tables.filter(isFiltered);
    if (filtered.length === 0)
        return `${shape} No table has a filter, so every probe reads a block.`;
    const onLevel = ([level, members]) => `${percent(predictedRateOf(members))} on level ${level}`;
    const ends = levels.length > 1 ? [levels[0], levels.at(-1)] : levels;
    const probes = sum(filtered, absentProbes);
    const observed =
        probes === 0
            ? "No filter has been probed for an absent key yet."
            : `Of ${count(probes, "probe")} for keys that a table lacked, ` +
              `${percent(sum(filtered, table => table.false_positives) / probes)} got through.`;
    return `${shape} The predicted false-positive rate is ${listed(ends.map(onLevel))}. ${observed}`;
}

/* A lookup probes the tables whose range holds the key. The page has no filter's bits, so it can
   give only the chance of each answer. */
function probesOf(probed, tables) {
    if (probed.length === 0) return note("No table's range holds this key, so it costs no probe.");
    const rateOf = table => (isFiltered(table) ? table.predicted_rate : 1);
    return [
        html(
            "p",
            {},
            `A lookup for this key probes ${number(probed.length)} of ${count(tables.length, "table")}, ` +
                "newest first, and stops at one that has it. If none does, it can expect to waste " +
                `${number(sum(probed, rateOf))} reads. The command "winnow explain" shows what each filter answers.`,
        ),
        grid(
            ["table", "level", "keys", "bits per key", "chance of a wasted read"],
            probed.map(table => [
                table.table,
                table.level,
                number(table.keys),
                number(table.filter_bits_per_key),
                percent(rateOf(table)),
            ]),
        ),
    ];
}

/* A box to type a key into. Calls onChange with the tables probed, or undefined for no key. */
function keyBox(tables, onChange) {
    const input = html("input", {
        type: "text",
        "aria-label": "Key",
        placeholder: "Type a key to see its probes (\\xNN for any byte)",
        spellcheck: false,
    });
    const answer = html("div", {class: "probes", "aria-live": "polite"});
    input.addEventListener("input", () => {
        const key = typedKeyBytes(input.value);
        const holds = table =>
            keyBytes(table, "smallest") <= key && key <= keyBytes(table, "largest");
        const probed = key ? tables.filter(holds) : undefined;
        answer.replaceChildren();
        fill(answer, {}, [probed && probesOf(probed, tables)]);
        onChange(probed);
    });
    return {input, answer};
}

function mapFigure(tables, guide) {
    const heading = {name: "map", title: "Map of the tree"};
    if (tables.length === 0) {
        return figure({
            ...heading,
            sentence: "There are no tables: nothing has been flushed, or all of it was deleted.",
        });
    }
    const lanes = runsOf(tables);
    const ascending = ({tables: run}) =>
        run.every(
            (table, i) => i === 0 || keyBytes(run[i - 1], "largest") <= keyBytes(table, "smallest"),
        );
    const bytewise = inBytewiseOrder(tables) && lanes.every(ascending);
    const scale = bytewise ? keyScale(tables) : listedScale(lanes);
    const colourBy = html(
        "select",
        {"aria-label": "Colour"},
        html("option", {value: "predicted_rate"}, "Colour by predicted rate"),
        html("option", {value: "observed_rate"}, "Colour by observed rate (grey: no probes)"),
    );
    let probed;
    const look = table => ({
        fill: rateColour(isFiltered(table) ? table[colourBy.value] : 1),
        class: probed && (probed.includes(table) ? "built" : "unprobed"),
    });
    const plot = new Plot(heading.title, width => drawMap(lanes, scale, width, look));
    colourBy.addEventListener("change", () => plot.redraw());
    const key =
        bytewise &&
        keyBox(tables, found => {
            probed = found;
            plot.redraw();
        });
    return figure({
        ...heading,
        guide: `Each box is a table. A lookup goes down the map and probes the boxes that it crosses. ${guide ?? ""}`,
        content: [
            plot.node,
            rateLegend(),
            html("div", {class: "controls"}, colourBy, key.input),
            key.answer,
        ],
        sentence: mapSentence(tables),
    });
}
