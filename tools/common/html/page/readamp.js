/* The charts of `winnow-bench readamp`. Its rows vary in several ways at once: each chart follows
   one of them, and holds the others still. */

const READS_PER_ABSENT = {title: "file reads per absent key", log: true, field: "reads_per_absent"};
const READS_PER_LOOKUP = {title: "file reads per lookup", field: "reads_per_lookup"};
const TIME_PER_LOOKUP = {title: "nanoseconds per lookup", field: "ns_per_lookup"};

const isBaseline = row => row.filter === "none";
const trueBits = row => row.bits_per_key ?? row.bits;

function setupName(row) {
    const filter = isBaseline(row)
        ? "no filter"
        : [row.filter, row.filters_are === "stored" ? "as stored" : row.allocation]
              .filter(Boolean)
              .join(", ");
    return row.engine === "winnow" ? filter : `${row.engine}: ${filter}`;
}

const fullName = row =>
    isBaseline(row) ? setupName(row) : `${setupName(row)} at ${number(row.bits)} bits`;

/* What can vary besides the filter, the value at which to hold it, and how to say that. */
const CONDITIONS = {
    cache_mib: {
        hold: least,
        say: size => (size ? `a cache of ${bytes(size * 2 ** 20)}` : "no block cache"),
    },
    absent_percent: {hold: most, say: share => `${number(share)}% of lookups absent`},
    hot_at_percent: {hold: least, say: at => `the hot range at ${number(at)}%`},
};

const RANGE_GUIDE = "A line is the mean over the tree's cycle, and its shading is the range.";
const hasRange = rows => rows.some(row => row.reads_per_absent_min < row.reads_per_absent_max);
const rangeOf = (row, field) => ({low: row[`${field}_min`], high: row[`${field}_max`]});

/* The rows in which only the conditions in `free` vary, and words for those that were held. */
function holdConditions(allRows, free) {
    let rows = allRows;
    const said = [];
    for (const [field, {hold, say}] of Object.entries(CONDITIONS)) {
        const value = hold(rows.map(row => row[field]).filter(isNumber), Number);
        if (free.includes(field) || value === undefined) continue;
        rows = rows.filter(row => (row[field] ?? value) === value);
        said.push(say(value));
    }
    return {rows, said};
}

/* The rows in which only the filter and `free` vary, and the conditions that they share. */
function holdStill(allRows, free, holdRuns = most) {
    let {rows, said} = holdConditions(allRows, [free]);
    if (free !== "runs") {
        rows = groups(rows, row => `${fullName(row)}/${row[free]}`).map(([, same]) =>
            holdRuns(same, row => row.runs),
        );
        const runs = distinct(rows.map(row => row.runs));
        if (runs.length === 1 && isNumber(runs[0])) said.unshift(count(runs[0], "sorted run"));
    }
    return {rows, conditions: said.length > 0 ? `With ${listed(said)}.` : ""};
}

function lookupFacts(row) {
    return [
        ["predicted reads per absent key", number(row.predicted_reads_per_absent)],
        ["false-positive rate", isNumber(row.rate) ? withInterval(row) : undefined],
        ["reads avoided", percent(row.reads_avoided_percent / 100)],
        ["filter memory", isBaseline(row) ? undefined : bytes(row.filter_bytes)],
    ];
}

const withInterval = row =>
    `${percent(row.rate)} (95%: ${percent(row.rate_low)} to ${percent(row.rate_high)})`;
const nearestTenBits = rows =>
    least(
        rows.filter(row => !isBaseline(row)),
        row => Math.abs(row.bits - 10),
    )?.bits;

/* ---- Against bits per key ---- */

function bitsSentence(rows) {
    const bits = nearestTenBits(rows);
    const rivals = rows.filter(row => !isBaseline(row) && row.bits === bits);
    const [best, worst] = [least, most].map(pick => pick(rivals, row => row.reads_per_absent));
    const baseline = rows.find(row => isBaseline(row) && row.engine === best.engine);
    const told = row => `${number(row.reads_per_absent)} (${setupName(row)})`;
    const cost = best === worst ? told(best) : `from ${told(best)} to ${told(worst)}`;
    return (
        `At ${number(bits)} bits per key, the file reads per absent key ${best === worst ? "are" : "range"} ${cost}` +
        (baseline ? `, against ${number(baseline.reads_per_absent)} with no filter.` : ".")
    );
}

function bitsBounds(rows) {
    const filtered = rows.filter(row => !isBaseline(row));
    /* One size alone would leave every point against the edge. */
    const margin = distinct(filtered.map(row => row.bits)).length === 1 ? 1.2 : 1;
    const ends = [0, trueBits(most(filtered, trueBits)) * margin];
    const baseline = rows.find(isBaseline);
    /* The floor assumes what the predictions do: no cache, and lookups spread evenly. That
       of several runs is 2^H times higher, but H changes from one moment to the next. */
    const hasFloor = filtered.some(row => isNumber(row.predicted_reads_per_absent));
    return [
        baseline && {
            name: setupName(baseline),
            style: NEUTRAL,
            dash: DASH.level,
            points: ends.map(x => ({x, y: baseline.reads_per_absent})),
        },
        hasFloor && {
            name: "floor for one run",
            style: NEUTRAL,
            dash: DASH.bound,
            points: ends.map(x => ({x, y: 2 ** -x})),
        },
    ].filter(Boolean);
}

function bitsFigure(allRows) {
    const {rows, conditions} = holdStill(
        allRows.filter(row => isNumber(row.reads_per_absent)),
        "bits",
    );
    const setups = groups(
        rows.filter(row => !isBaseline(row) && isNumber(trueBits(row))),
        setupName,
    );
    if (setups.length === 0) return undefined;
    const series = setups.flatMap(([name, members], i) => [
        {
            style: seriesStyle(i),
            dash: DASH.predicted,
            points: members.map(row => ({x: trueBits(row), y: row.predicted_reads_per_absent})),
        },
        {
            name,
            style: seriesStyle(i),
            band: true,
            points: members.map(row => ({
                x: trueBits(row),
                y: row.reads_per_absent,
                ...rangeOf(row, "reads_per_absent"),
                facts: lookupFacts(row),
            })),
        },
    ]);
    return lineFigure({
        name: "reads-per-bit",
        title: "Wasted reads against filter memory",
        guide:
            "The file reads that a lookup for an absent key wastes, as the filters get more memory. " +
            `${hasRange(rows) ? RANGE_GUIDE : ""} ${conditions}`,
        x: {title: "filter bits per key"},
        y: READS_PER_ABSENT,
        series: [...series, ...bitsBounds(rows)],
        sentence: bitsSentence(rows),
    });
}

/* ---- Against the tree and the lookups ---- */

const MOST_LINES = 6;

function trendSentence(lines, x, y) {
    const filtered = lines.filter(([, rows]) => !isBaseline(rows[0]));
    const chosen = filtered.find(
        ([, rows]) => rows[0].bits === nearestTenBits(filtered.map(([, each]) => each[0])),
    );
    const shown = [lines.find(([, rows]) => isBaseline(rows[0])), chosen].filter(Boolean);
    const ends = rows => [least, most].map(pick => pick(rows, row => row[x.field]));
    const told = ([name, rows]) =>
        `from ${ends(rows)
            .map(row => number(row[y.field]))
            .join(" to ")} with ${name}`;
    return (
        `Between ${ends(shown[0][1])
            .map(row => x.say(row[x.field]))
            .join(" and ")}, ` + `${y.title} go ${shown.map(told).join(", and ")}.`
    );
}

/* Where the measured time says that a filter stops paying. */
function paybackSentence(rows) {
    const own = rows.filter(
        row => row.bits === nearestTenBits(rows) && isNumber(row.saved_ns) && !isBaseline(row),
    );
    const line = sorted(
        own.filter(row => setupName(row) === setupName(own[0])),
        row => row.absent_percent,
    );
    if (line.length === 0) return "";
    const losses = line
        .filter(row => row.saved_ns <= 0)
        .map(row => `${number(row.absent_percent)}%`);
    return losses.length === 0
        ? ` The filter saves time at every share measured: at least ${number(least(line, row => row.saved_ns).saved_ns)} ns a lookup.`
        : ` The filter saves no time at ${listed(losses)} absent.`;
}

function trendFigure(allRows, {x, y, shows, holdRuns, more = () => "", ...heading}) {
    const held = holdStill(
        allRows.filter(row => isNumber(row[x.field]) && isNumber(row[y.field])),
        x.field,
        holdRuns,
    );
    let lines = groups(held.rows, fullName).filter(
        ([, rows]) => distinct(rows.map(row => row[x.field])).length > 1,
    );
    if (lines.every(([, rows]) => isBaseline(rows[0]))) return undefined;
    if (lines.length > MOST_LINES) {
        const bits = nearestTenBits(held.rows);
        lines = lines.filter(([, rows]) => isBaseline(rows[0]) || rows[0].bits === bits);
    }
    let colours = 0;
    const series = lines.flatMap(([name, rows]) => {
        const style = name === "no filter" ? NEUTRAL : seriesStyle(colours++);
        const predicted = y === READS_PER_ABSENT && !isBaseline(rows[0]) ? rows : [];
        return [
            {
                style,
                dash: DASH.predicted,
                points: predicted.map(row => ({
                    x: row[x.field],
                    y: row.predicted_reads_per_absent,
                })),
            },
            {
                name,
                style,
                points: rows.map(row => ({
                    x: row[x.field],
                    y: row[y.field],
                    facts: lookupFacts(row),
                })),
            },
        ];
    });
    return lineFigure({
        ...heading,
        x,
        y,
        series,
        guide: `${shows} ${held.conditions}`,
        sentence: trendSentence(lines, x, y) + more(held.rows),
    });
}

const ABSENT_SHARE = {
    field: "absent_percent",
    title: "lookups that are for absent keys",
    format: share => `${number(share)}%`,
    say: share => `${number(share)}% absent`,
};

const TRENDS = [
    {
        name: "runs",
        title: "Wasted reads against the number of runs",
        shows: "An absent key probes every run, so more runs waste more reads.",
        y: READS_PER_ABSENT,
        x: {
            field: "runs",
            title: "overlapping sorted runs",
            whole: true,
            say: runs => count(runs, "run"),
        },
    },
    {
        name: "absent-share",
        title: "Reads against the share of absent keys",
        shows: "A present key costs at least one read, while a filter can spare an absent key all.",
        x: ABSENT_SHARE,
        y: READS_PER_LOOKUP,
    },
    {
        name: "absent-share-time",
        title: "Time against the share of absent keys",
        shows: "A filter pays only where the reads that it saves take longer than its probes.",
        x: ABSENT_SHARE,
        y: TIME_PER_LOOKUP,
        holdRuns: least /* where a filter is the likeliest not to pay */,
        more: paybackSentence,
    },
    {
        name: "cache",
        title: "Reads against the size of the cache",
        shows: "The reads that filters still save when a cache holds some of the blocks.",
        y: READS_PER_LOOKUP,
        x: {
            field: "cache_mib",
            title: "cache (MiB)",
            say: size => `${number(size)} MiB of cache`,
        },
    },
];

const chartRow = row => ({bits: row.bits_per_key, ...row, cache_mib: row.cache_bytes / 2 ** 20});

function readampFigures(result) {
    const rows = result.rows.map(chartRow);
    const mapped = rows[result.tables_row];
    const trends = TRENDS.map(trend => trendFigure(rows, trend)).filter(Boolean);
    const comparesFilters = distinct(rows.filter(row => !isBaseline(row)).map(fullName)).length > 1;
    return [
        (comparesFilters || trends.length === 0) && bitsFigure(rows),
        trends,
        Array.isArray(result.tables) &&
            mapFigure(result.tables, mapped && `Filters: ${fullName(mapped)}.`),
    ];
}
