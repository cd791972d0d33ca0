/* The charts of `winnow-bench filters`. */

const KINDS = [
    "blocked",
    "classic",
    "ribbon",
    "fuse",
    "split_block",
    "cuckoo",
    "quotient",
    "scalable",
    "counting",
    "golomb",
    "compressed",
    "d_left",
    "spectral",
    "bloomier",
];
const FALSE_POSITIVE_RATE = {title: "false-positive rate", log: true, format: percent};
const RATE_GUIDE =
    "Lower is better. Whiskers are 95% intervals; a hollow point had no false positive.";

const isExactSet = row => row.filter === "sorted_array";
const kindStyle = row =>
    KINDS.includes(row.filter) ? seriesStyle(KINDS.indexOf(row.filter)) : NEUTRAL;

/* Names a row by its kind, and by whichever of these fields differ between the rows. */
function namerFor(rows, fields) {
    const sayings = {
        bits: bits => `${number(bits)} bits`,
        hash: hash => `${hash} hash`,
        key_size: size => `${size}-byte keys`,
    };
    const varying = fields.filter(field => distinct(rows.map(row => row[field])).length > 1);
    const kind = row =>
        row.value_bits
            ? `${row.filter} (${number(row.value_bits)}-bit ${row.filter === "spectral" ? "counters" : "values"})`
            : row.filter;
    return row => [kind(row), ...varying.map(field => sayings[field](row[field]))].join(", ");
}

function filterFacts(row) {
    return [
        ["built as", row.built === row.filter ? undefined : row.built],
        ["95% interval", `${percent(row.rate_low)} to ${percent(row.rate_high)}`],
        ["predicted", percent(row.predicted_rate)],
        ["false positives", `${number(row.false_positives)} in ${number(row.lookups)}`],
        ["fill", percent(row.fill)],
        ["bits in a value", isNumber(row.value_bits) ? number(row.value_bits) : undefined],
        ["unpacked", isNumber(row.unpacked_bytes) ? bytes(row.unpacked_bytes) : undefined],
        [
            "floor for this rate",
            isNumber(row.floor_bits_per_key)
                ? `${number(row.floor_bits_per_key)} bits per key`
                : undefined,
        ],
    ];
}

/* A measured and a predicted line for each of `lines`, which are [name, rows]. */
function rateSeries(lines, field) {
    const oneLineEachKind =
        distinct(lines.map(([, rows]) => rows[0].filter)).length === lines.length;
    return lines.flatMap(([name, rows], i) => {
        const style = oneLineEachKind ? kindStyle(rows[0]) : seriesStyle(i);
        return [
            {
                style,
                dash: DASH.predicted,
                points: rows.map(row => ({x: row[field], y: row.predicted_rate})),
            },
            {
                name,
                style,
                points: rows.map(row => ({
                    x: row[field],
                    y: row.rate,
                    low: row.rate_low,
                    high: row.rate_high,
                    facts: filterFacts(row),
                })),
            },
        ];
    });
}

/* A kind that fell back to another at some size has no point there. */
function rateFigure(allRows) {
    const rows = allRows.filter(row => row.built === row.filter);
    if (rows.length === 0) return undefined;
    const nameOf = namerFor(rows, ["hash", "key_size"]);
    const bits = nearestTenBits(rows);
    const rivals = rows.filter(row => row.bits === bits);
    const [best, worst] = [least, most].map(pick => pick(rivals, row => row.rate));
    const told = row =>
        `${percent(row.rate)} (${nameOf(row)}; predicted ${percent(row.predicted_rate)})`;
    const floor = {
        name: "floor for any filter",
        style: NEUTRAL,
        dash: DASH.bound,
        points: [0, most(rows, trueBits).bits_per_key].map(x => ({x, y: 2 ** -x})),
    };
    const lines = sorted(groups(rows, nameOf), ([, members]) => -most(members, trueBits).rate);
    return lineFigure({
        name: "rate-per-bit",
        title: "False positives against size",
        guide: `${RATE_GUIDE} The legend is in the order of the lines' ends, from the top.`,
        height: lines.length > 8 ? 620 : undefined,
        x: {title: "true bits per key"},
        y: FALSE_POSITIVE_RATE,
        series: [...rateSeries(lines, "bits_per_key"), floor],
        sentence:
            `At ${number(bits)} bits per key the measured rate ` +
            `${best === worst ? `is ${told(best)}` : `ranges from ${told(best)} to ${told(worst)}`}. ` +
            `No filter of that size can do better than ${percent(2 ** -bits)}.`,
    });
}

function valleyFigure(rows) {
    const lines = groups(rows, namerFor(rows, ["bits", "hash", "key_size"]));
    const told = ([name, members]) => {
        const best = least(members, row => row.rate);
        return `k = ${best.k} for ${name} (${percent(best.rate)}, with ${percent(best.fill)} of the bits set)`;
    };
    return lineFigure({
        name: "k-valley",
        title: "The valley in k",
        guide: `Few bits a key are easy to match by chance; many fill the filter. ${RATE_GUIDE}`,
        x: {title: "k, the bits set for each key", whole: true},
        y: FALSE_POSITIVE_RATE,
        series: rateSeries(lines, "k"),
        sentence:
            `${distinct(rows.map(row => row.bits)).length === 1 ? `At ${number(rows[0].bits)} bits per key the` : "The"} ` +
            `measured rate is lowest at ${listed(lines.map(told))}.`,
    });
}

function loadFigure(rows) {
    const lines = groups(rows, namerFor(rows, ["bits", "hash", "key_size"]));
    const told = ([name, members]) => {
        const last = members.at(-1);
        return last.full
            ? `${name} refuses keys at ${percent(last.load)} load`
            : `${name} reaches a rate of ${percent(last.rate)} at ${percent(last.load)} load`;
    };
    return lineFigure({
        name: "load",
        title: "A filter filled past its size",
        guide: `${RATE_GUIDE} A line that ends early is a filter that was full.`,
        x: {title: "load: keys added over keys sized for", format: percent},
        y: FALSE_POSITIVE_RATE,
        series: rateSeries(lines, "load"),
        sentence: `As keys are added, ${listed(lines.map(told))}.`,
    });
}

const PROBE_TIMES = {
    hit_ns: "present keys, singly",
    miss_ns: "absent keys, singly",
    batch_hit_ns: "present keys, in batches",
    batch_miss_ns: "absent keys, in batches",
};

function probeSentence(rows) {
    const fastest = least(rows, row => row.hit_ns);
    const slower = rows
        .filter(row => row !== fastest && (row.filter === "classic" || isExactSet(row)))
        .map(row => `${number(row.hit_ns / fastest.hit_ns)} times as fast as ${row.filter}`);
    return (
        `Probing for one present key at a time, ${fastest.filter} is the fastest, at ${number(fastest.hit_ns)} ns` +
        `${slower.length > 0 ? `: ${listed(slower)}` : ""}.`
    );
}

/* One row of each kind, at the bits per key nearest ten. */
function probeFigure(allRows, heading) {
    if (allRows.length === 0) return undefined;
    const bits = nearestTenBits(allRows.filter(row => !isExactSet(row)));
    const rows = groups(
        allRows.filter(row => row.bits === bits || isExactSet(row)),
        row => row.filter,
    ).map(([, same]) => same[0]);
    const bar = (row, field) => ({
        name: row.filter,
        style: kindStyle(row),
        value: row[field],
        label: number(row[field]),
        facts: [
            ["nanoseconds a probe", number(row[field])],
            ["nanoseconds a key to build", number(row.build_ns)],
            ["keys", number(row.keys)],
            ["size", bytes(row.bytes)],
        ],
    });
    return barFigure({
        ...heading,
        guide:
            `Shorter is better. Filters of ${bytes(rows[0].bytes)} at ${number(bits)} bits per key, beside ` +
            "an exact sorted array of hashes. Hashing the key is not included.",
        x: {title: "nanoseconds a probe"},
        groups: Object.entries(PROBE_TIMES).map(([field, name]) => ({
            name,
            bars: rows.map(row => bar(row, field)),
        })),
        sentence: probeSentence(rows),
    });
}

function filtersFigures({sweep, rows}) {
    if (sweep === "k") return valleyFigure(rows);
    if (sweep === "load") return loadFigure(rows);
    const [small, large] = ["small", "large"].map(scale => rows.filter(row => row.scale === scale));
    return [
        rateFigure(small),
        probeFigure(small, {name: "probe-small", title: "Probe time in small filters"}),
        probeFigure(large, {name: "probe-large", title: "Probe time in large filters"}),
    ];
}
