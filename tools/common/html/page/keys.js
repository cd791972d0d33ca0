/* The keys that bound tables: how they are shown, and where they lie across a map. */

/* Controls and invisible characters become escapes, so that text cannot hide or reorder itself. */
const visible = text =>
    String(text).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, character =>
        hexOf(character).replace(/../g, "\\x$&"),
    );

const hexOf = text =>
    Array.from(new TextEncoder().encode(text), byte => byte.toString(16).padStart(2, "0")).join("");

/* `end` is "smallest" or "largest". A key that is not UTF-8 comes escaped, with its bytes beside
   it in hex. Hex sorts as the bytes do, which JavaScript's own strings do not. */
const keyBytes = (table, end) => table[`${end}_hex`] ?? hexOf(table[end] ?? "");

/* A typed key in hex. It may use the escapes that keys are shown with: \xNN and \\. */
const typedKeyBytes = text =>
    text
        .split(/(\\x[0-9a-f]{2}|\\\\)/i)
        .map((part, i) => (i % 2 === 0 ? hexOf(part) : part.slice(2).toLowerCase() || "5c"))
        .join("");

function keyText(table, end) {
    if (`${end}_hex` in table) return table[end];
    return table[end] ? visible(table[end].replaceAll("\\", "\\\\")) : "(the empty key)";
}

/* Whether bytewise order explains these tables. Under a custom comparator it may not. */
const inBytewiseOrder = tables =>
    tables.every(table => keyBytes(table, "smallest") <= keyBytes(table, "largest"));

/* Sorted keys as numbers. Each byte is a digit that runs from the least to the greatest value
   seen in its place, so that decimal keys, say, come out evenly spread. */
function keyValues(keys) {
    const MOST_DIGITS = 100; /* 256 to this power still fits a double */
    const longest = most(keys, key => key.length)?.length ?? 0;
    let values = keys.map(() => 0n);
    for (let at = 0, digits = 0; at < longest && digits < MOST_DIGITS; at += 2) {
        const column = keys.map(key => parseInt(key.slice(at, at + 2), 16));
        const [low, high] = [least, most].map(pick => pick(column.filter(isNumber), Number));
        if (low === high) continue;
        values = values.map(
            (value, i) => value * BigInt(high - low + 1) + BigInt(column[i] - low || 0),
        );
        digits++;
    }
    return values;
}

/* How many keys lie between each bound and the next, if every table's are spread evenly. */
function keysBetween(keys, tables, ranksOf) {
    const values = keyValues(keys);
    const gaps = values.slice(1).map((value, i) => Math.max(1, Number(value - values[i])));
    const between = keys.map(() => 0);
    for (const table of tables) {
        const [first, last] = ranksOf(table);
        const own = gaps.slice(first, last);
        const density = table.keys / sum(own, Number);
        own.forEach((gap, i) => (between[first + i] += gap * density));
    }
    return between;
}

/* Places a key by the share of all keys that lie before it. A scale of the keys' values would
   crush most tables together wherever keys cluster. */
function keyScale(tables) {
    const ENDS = ["smallest", "largest"];
    const texts = new Map(
        tables.flatMap(table => ENDS.map(end => [keyBytes(table, end), keyText(table, end)])),
    );
    const keys = [...texts.keys()].sort();
    const ranks = new Map(keys.map((key, rank) => [key, rank]));
    const ranksOf = table => ENDS.map(end => ranks.get(keyBytes(table, end)));
    const between = keysBetween(keys, tables, ranksOf);
    let total = 0;
    const bounds = keys.map((key, rank) => {
        const bound = {text: texts.get(key), before: total};
        total += 1 + between[rank];
        return bound;
    });
    const spans = new Map(
        tables.map(table => {
            const [first, last] = ranksOf(table).map(rank => bounds[rank].before);
            return [table, [first / total, (last + 1) / total]];
        }),
    );
    return {
        title: "key range, to the scale of the data",
        spanOf: table => spans.get(table),
        bounds: bounds.map(({text, before}) => ({text, share: before / Math.max(1, total - 1)})),
    };
}

/* For keys whose order is unknown here: each run's tables side by side, as they are listed. */
function listedScale(runs) {
    const spans = new Map(
        runs.flatMap(({tables}) =>
            tables.map((table, i) => [table, [i / tables.length, (i + 1) / tables.length]]),
        ),
    );
    return {
        title: "tables in order (runs are not aligned)",
        spanOf: table => spans.get(table),
        bounds: [],
    };
}
