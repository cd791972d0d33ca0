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

function keyText(table, end) {
    if (`${end}_hex` in table) return table[end];
    return table[end] ? visible(table[end].replaceAll("\\", "\\\\")) : "(the empty key)";
}

/* Whether bytewise order explains these tables. Under a custom comparator it may not. */
const inBytewiseOrder = tables =>
    tables.every(table => keyBytes(table, "smallest") <= keyBytes(table, "largest"));

/* Spaces the tables' first and last keys evenly, in order. That keeps every overlap and gap true
   however the keys are spread, where a scale of their values would crush most tables together. */
function keyScale(tables) {
    const texts = new Map(
        tables.flatMap(table =>
            ["smallest", "largest"].map(end => [keyBytes(table, end), keyText(table, end)]),
        ),
    );
    const keys = [...texts.keys()].sort();
    const ranks = new Map(keys.map((key, rank) => [key, rank]));
    const spans = new Map(
        tables.map(table => [
            table,
            [
                ranks.get(keyBytes(table, "smallest")) / keys.length,
                (ranks.get(keyBytes(table, "largest")) + 1) / keys.length,
            ],
        ]),
    );
    return {
        title: "key range (table bounds, evenly spaced)",
        spanOf: table => spans.get(table),
        textAt: share =>
            texts.get(keys[Math.min(Math.floor(share * keys.length), keys.length - 1)]),
    };
}

/* For keys whose order is unknown here: each run's tables side by side, as they are listed. */
function listedScale(runs) {
    const spans = new Map(
        runs.flatMap(({tables}) =>
            tables.map((table, i) => [table, [i / tables.length, (i + 1) / tables.length]]),
        ),
    );
    return {title: "tables in order (runs are not aligned)", spanOf: table => spans.get(table)};
}
