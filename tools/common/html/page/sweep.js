/* The charts of `winnow-bench sweep` and `plan`, and of several results overlaid. One setting runs
   along the x axis, and each combination of the others is a series. */

const AXES = {
    keys: {title: "keys", format: compact},
    bits: {title: "filter bits per key", linear: true},
    size_ratio: {title: "size ratio"},
    level0_trigger: {title: "level-0 trigger"},
    runs: {title: "sorted runs"},
    absent_percent: {title: "% of lookups absent", linear: true},
    hot_at_percent: {title: "hot range at %", linear: true},
    cache_mib: {title: "MiB of cache"},
};

/* Settings that trade the cost of lookups against the cost of writes. */
const SHAPES = ["size_ratio", "compaction", "level0_trigger", "memtable_size"];

const axisOf = field =>
    AXES[field] ?? {
        title: visible(field.replaceAll("_", " ")),
        format: /_(size|memory)$/.test(field) ? bytes : number,
    };

function settingText(field, value) {
    const {title, format = number} = axisOf(field);
    if (field === "compaction") return visible(value);
    return `${title} ${isNumber(value) ? format(value) : shorten(visible(value ?? "unset"), 40)}`;
}

const valuesOf = (rows, field) => distinct(rows.map(row => row[field]));
const isScale = (rows, field) =>
    field !== "seed" && valuesOf(rows, field).length > 1 && rows.every(row => isNumber(row[field]));

/* Groups the rows into [name, rows], by their filter and by those `fields` that tell them apart. */
function seriesOf(rows, x, fields) {
    const named = ["engine", "filter", "allocation", x];
    const telling = fields.filter(
        field => !named.includes(field) && valuesOf(rows, field).length > 1,
    );
    const nameOf = row =>
        [setupName(row), ...telling.map(field => settingText(field, row[field]))].join(", ");
    const repeats = distinct(rows.map(row => `${nameOf(row)}/${row[x]}`)).length < rows.length;
    return groups(rows, row => nameOf(row) + (repeats && row.result ? ` (${row.result})` : ""));
}

const costFacts = row => [
    ["wasted reads, by the model", number(row.model_reads_per_absent)],
    ["sorted runs", number(row.runs)],
    ["write amplification", number(row.write_amplification)],
    ["space amplification", number(row.space_amplification)],
    ...lookupFacts(row),
];

/* A measured line for each series, over the model's dashed one. */
const withModel = (lines, measured, modelled) =>
    lines.flatMap(([name, rows], i) => [
        {style: seriesStyle(i), dash: DASH.predicted, points: rows.map(modelled)},
        {
            name,
            style: seriesStyle(i),
            band: true,
            points: rows.map(row => ({...measured(row), facts: costFacts(row)})),
        },
    ]);

function modelSentence(rows, field) {
    const errors = rows.map(row => Math.abs(row[`model_${field}`] / row[field] - 1));
    const worst = most(errors.filter(isNumber), Number);
    return isNumber(worst) ? ` The model is within ${Math.ceil(100 * worst)}% of each point.` : "";
}

function endsSentence(lines, x, y) {
    const told = ([name, rows]) => {
        const ends = distinct([least, most].map(pick => pick(rows, row => row[x])));
        return `${ends.map(row => number(row[y.field])).join(" to ")} (${name})`;
    };
    const all = lines.flatMap(([, rows]) => rows);
    const {title, format = number} = axisOf(x);
    const [from, to] = [least, most].map(pick => format(pick(valuesOf(all, x), Number)));
    return (
        `With ${title} from ${from} to ${to}, ${y.title} are ` +
        `${listed(lines.slice(0, MOST_LINES).map(told))}.`
    );
}

const spanOf = values => most(values, Number) / least(values, Number);

function scaleFigure(lines, x, y, heading) {
    const rows = lines.flatMap(([, members]) => members);
    const span = spanOf(valuesOf(rows, x));
    const axis = axisOf(x);
    return lineFigure({
        ...heading,
        x: {...axis, log: !axis.linear && isNumber(span) && span >= 8},
        y: {...y, log: spanOf(valuesOf(rows, y.field)) > 30},
        modelName: "model",
        series: withModel(
            lines,
            row => ({x: row[x], y: row[y.field], ...rangeOf(row, y.field)}),
            row => ({x: row[x], y: row[`model_${y.field}`]}),
        ),
        sentence: endsSentence(lines, x, y) + modelSentence(rows, y.field),
    });
}

/* For a setting whose values are names: a group of bars for each. */
function choiceFigure(lines, x, y, heading) {
    const bars = lines.flatMap(([name, rows], i) =>
        rows.map(row => ({
            group: settingText(x, row[x]),
            name,
            style: seriesStyle(i),
            value: row[y.field],
            label: number(row[y.field]),
            ...rangeOf(row, y.field),
            facts: costFacts(row),
        })),
    );
    const told = pick => {
        const bar = pick(bars, each => each.value);
        return `${bar.label} (${bar.group}: ${bar.name})`;
    };
    return barFigure({
        ...heading,
        x: y,
        nameLength: 32,
        groups: groups(bars, bar => bar.group).map(([name, members]) => ({name, bars: members})),
        sentence: `The ${y.title} range from ${told(least)} to ${told(most)}.`,
    });
}

function tradeOffFigure(lines, x, y) {
    const rows = lines.flatMap(([, members]) => members);
    const told = row =>
        `${number(row[y.field])} reads and ${number(row.writes_per_entry)} writes ` +
        `(${lines.find(([, members]) => members.includes(row))[0]}, ${settingText(x, row[x])})`;
    const [reader, writer] = [y.field, "writes_per_entry"].map(field =>
        least(rows, row => row[field] * 1e6 + row[y.field]),
    );
    const orderOf = row => (isNumber(row[x]) ? row[x] : undefined);
    /* The filters of one tree lie above each other, and share one label. */
    const isTopmost = row =>
        rows.every(
            other =>
                other.writes_per_entry !== row.writes_per_entry || other[y.field] <= row[y.field],
        );
    return lineFigure({
        name: "lookup-update",
        title: "Lookup cost against update cost",
        guide:
            `Each point is a tree, labelled with its ${axisOf(x).title}. Merging more eagerly ` +
            "moves it to the right and down; only a better use of memory moves it straight down.",
        x: {title: "writes per entry"},
        y: {...y, log: false},
        modelName: "model",
        series: withModel(
            lines,
            row => ({
                x: row.writes_per_entry,
                y: row[y.field],
                order: orderOf(row),
                label: isTopmost(row) && shorten(visible(row[x]), 8),
            }),
            row => ({
                x: row.model_writes_per_entry,
                y: row[`model_${y.field}`],
                order: orderOf(row),
            }),
        ),
        sentence: `Lookups are cheapest at ${told(reader)}, and updates at ${told(writer)}.`,
    });
}

/* `parts` has the rows of each result, and `varied` the settings that differ between rows. */
function overlaidFigures(parts, varied) {
    const filtered = parts.map(rows => rows.filter(row => !isBaseline(row)));
    const all = filtered.flat();
    const inRows = ["bits", ...Object.keys(CONDITIONS)];
    if (all.every(row => row.compaction === "none")) inRows.push("runs");
    const fields = distinct([...varied, ...inRows]);
    const x = fields.find(field => isScale(all, field)) ?? varied[0] ?? "filter";
    const held = filtered.flatMap(rows => holdConditions(rows, [x, ...varied]).rows);
    const y = held.some(row => isNumber(row.reads_per_absent))
        ? READS_PER_ABSENT
        : {title: "file reads per present key", field: "reads_per_present"};
    const rows = held.filter(row => isNumber(row[y.field]));
    const lines = seriesOf(rows, x, fields);
    const draw = isScale(rows, x) ? scaleFigure : choiceFigure;
    const against = `against ${axisOf(x).title}`;
    const showsTradeOff = SHAPES.includes(x) && rows.every(row => isNumber(row.writes_per_entry));
    return [
        draw(lines, x, y, {
            name: "sweep",
            title: `${y === READS_PER_ABSENT ? "Wasted reads" : "Reads"} ${against}`,
            guide:
                `What a lookup costs in ${y.title}, at each setting. ` +
                (hasRange(rows) && draw === scaleFigure ? RANGE_GUIDE : ""),
        }),
        showsTradeOff && tradeOffFigure(lines, x, y),
    ];
}

const variedIn = result =>
    (result.vary ?? []).map(name => name.replace("cache_bytes", "cache_mib"));
const sweepFigures = result => overlaidFigures([result.rows.map(chartRow)], variedIn(result));

/* A sweep's rows have their settings. readamp gives them once, beside its rows. */
function overlaidReads(results) {
    const parts = results.map((result, i) =>
        result.rows.map(row => ({...result.settings?.[0], ...chartRow(row), result: i + 1})),
    );
    /* These follow from other settings, or change only how precise a figure is. */
    const incidental = ["lookups", "warm_up", "moments", "table_size"];
    const differing = distinct(results.flatMap(settingNames)).filter(
        name => !incidental.includes(name) && valuesOf(parts.flat(), name).length > 1,
    );
    return overlaidFigures(parts, distinct([...results.flatMap(variedIn), ...differing]));
}

const settingNames = result => result.setting_names ?? Object.keys(result.settings?.[0] ?? {});

const planFigure = ({rows}) =>
    barFigure({
        name: "plan",
        title: "Time of a lookup, by the model",
        guide: "What filters save an absent key and a present one, on this device.",
        x: {title: "microseconds"},
        groups: ["absent", "present"].map(kind => ({
            name: `${kind} key`,
            bars: rows.map((row, i) => ({
                name: visible(row.case),
                style: seriesStyle(i),
                value: row[`us_per_${kind}`],
                label: number(row[`us_per_${kind}`]),
                facts: [["file reads", number(row[`reads_per_${kind}`])]],
            })),
        })),
        sentence:
            `At ${number(rows[1].bits_per_key)} bits per key, an absent key takes ` +
            `${number(rows[1].us_per_absent)} µs and a present one ${number(rows[1].us_per_present)} µs.`,
    });
