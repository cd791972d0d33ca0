/* Numbers as words for people, and the few list operations that every chart needs. */

const isNumber = Number.isFinite;

/* Three significant digits, but never an exponent or a rounded whole part. */
function number(value) {
    if (!isNumber(value)) return "–";
    const digits =
        Math.abs(value) >= 100 ? {maximumFractionDigits: 0} : {maximumSignificantDigits: 3};
    return value.toLocaleString("en", digits);
}

const percent = share => (isNumber(share) ? `${number(share * 100)}%` : "–");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/* 1500000 is "1.5M". */
const compact = value =>
    value.toLocaleString("en", {notation: "compact", maximumSignificantDigits: 3});

function bytes(value) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB"];
    const power = value >= 1024 ? Math.min(Math.floor(Math.log2(value) / 10), units.length - 1) : 0;
    return isNumber(value) ? `${number(value / 1024 ** power)} ${units[power]}` : "–";
}

function shorten(text, limit) {
    const characters = [...String(text)];
    return characters.length > limit ? `${characters.slice(0, limit - 1).join("")}…` : String(text);
}

const listed = items => new Intl.ListFormat("en-GB").format(items);
const distinct = values => [...new Set(values)];
const sum = (items, valueOf) => items.reduce((total, item) => total + (valueOf(item) ?? 0), 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/* The first item with the least value; undefined if there is none. */
const least = (items, valueOf) =>
    items.reduce((best, item) => (valueOf(item) < valueOf(best) ? item : best), items[0]);
const most = (items, valueOf) => least(items, item => -valueOf(item));
const sorted = (items, valueOf) => [...items].sort((a, b) => valueOf(a) - valueOf(b));

/* A list of [key, items], in the order in which the keys first appear. */
function groups(items, keyOf) {
    const found = new Map();
    for (const item of items) {
        const key = keyOf(item);
        if (!found.has(key)) found.set(key, []);
        found.get(key).push(item);
    }
    return [...found];
}
