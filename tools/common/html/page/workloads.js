/* The charts of `winnow-bench run` and `replay`: winnow beside its peers. */

const ENGINES = ["winnow", "leveldb", "rocksdb", "lmdb"];
const engineStyle = engine =>
    seriesStyle(ENGINES.includes(engine) ? ENGINES.indexOf(engine) : ENGINES.length);

function workloadFacts(row) {
    const range =
        row.repeats > 1
            ? `${number(row.ops_per_second_min)} to ${number(row.ops_per_second_max)}`
            : undefined;
    return [
        ["operations a second", number(row.ops_per_second)],
        [`range of ${row.repeats} repeats`, range],
        ["p50 latency (µs)", number(row.p50_us)],
        ["p99 latency (µs)", number(row.p99_us)],
        ["p99.9 latency (µs)", number(row.p999_us)],
        ["longest (µs)", number(row.max_us)],
        ["reads an operation", number(row.reads_per_op)],
        ["write amplification", number(row.write_amplification)],
        ["space amplification", number(row.space_amplification)],
        ["peak memory", bytes(row.peak_memory_bytes)],
    ];
}

function standingSentence(workloads) {
    const standings = workloads
        .map(([workload, rows]) => {
            const own = rows.find(row => row.engine === "winnow");
            const rival = most(
                rows.filter(row => row !== own),
                row => row.ops_per_second,
            );
            return (
                own &&
                rival && {
                    workload,
                    rival: rival.engine,
                    ratio: own.ops_per_second / rival.ops_per_second,
                }
            );
        })
        .filter(Boolean);
    if (standings.length === 0) return speedSentence(workloads.flatMap(([, rows]) => rows));
    const told = ({workload, rival, ratio}) =>
        `${number(ratio)} times the speed of ${rival} on ${workload}`;
    if (standings.length === 1)
        return `Against the fastest other engine, winnow runs at ${told(standings[0])}.`;
    const wins = standings.filter(({ratio}) => ratio > 1).length;
    return (
        `winnow is the fastest on ${wins} of ${standings.length} workloads. Against the fastest other engine ` +
        `it ranges from ${told(least(standings, each => each.ratio))} to ${told(most(standings, each => each.ratio))}.`
    );
}

function speedSentence(rows) {
    const told = row =>
        `${row.workload} on ${row.engine}, at ${number(row.ops_per_second)} operations a second`;
    if (rows.length === 1) return `The one workload is ${told(rows[0])}.`;
    return (
        `The fastest is ${told(most(rows, row => row.ops_per_second))}; ` +
        `the slowest is ${told(least(rows, row => row.ops_per_second))}.`
    );
}

/* Workloads differ a thousandfold in speed, so with peers each is scaled to its fastest engine. */
function throughputFigure(rows) {
    const workloads = groups(rows, row => row.workload);
    const hasPeers = workloads.some(([, members]) => members.length > 1);
    const bar = (row, unit) => ({
        name: row.engine,
        style: row.style ?? engineStyle(row.engine),
        label: `${compact(row.ops_per_second)}/s`,
        value: row.ops_per_second / unit,
        facts: workloadFacts(row),
        ...(row.repeats > 1 && {
            low: row.ops_per_second_min / unit,
            high: row.ops_per_second_max / unit,
        }),
    });
    const unitOf = members =>
        hasPeers ? most(members, row => row.ops_per_second).ops_per_second : 1;
    return barFigure({
        name: "peers",
        title: hasPeers ? "Speed beside the peers" : "Speed by workload",
        guide: "How fast each engine ran each workload. A bar is the median, labelled in operations a second; a whisker spans the repeats.",
        x: hasPeers
            ? {title: "speed, as a share of the fastest engine's", format: percent}
            : {title: "operations a second", format: compact},
        groups: workloads.map(([name, members]) => ({
            name,
            bars: members.map(row => bar(row, unitOf(members))),
        })),
        sentence: standingSentence(workloads),
    });
}

function workloadFigures(result) {
    const rows = result.results.filter(row => row.ops_per_second > 0);
    return rows.length > 0 && throughputFigure(rows);
}

function overlaidWorkloads(results) {
    const rows = results.flatMap((result, i) =>
        result.results.map(row => ({
            ...row,
            engine: `${row.engine} (${i + 1})`,
            style: seriesStyle(i),
        })),
    );
    return workloadFigures({results: rows});
}
