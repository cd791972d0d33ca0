/* Scales: a range that holds the values, its ticks, and share(value), which is
   how far along the range a value lies, from 0 to 1. */

/* The least of 1, 2 or 5 times a power of ten that is not below `rough`. */
function roundStep(rough) {
    const power = 10 ** Math.floor(Math.log10(rough));
    return power * [1, 2, 5, 10].find(factor => factor * power >= rough * 0.999);
}

/* From zero. A `tight` scale ends at the largest value instead of the next tick. */
function linearScale(values, tickCount, {whole = false, tight = false} = {}) {
    const largest = most(values, Number) || 1;
    const step = Math.max(roundStep(largest / tickCount), whole ? 1 : 0);
    const end = tight ? largest : Math.ceil(largest / step - 1e-9) * step;
    return {
        ticks: Array.from({length: Math.floor(end / step + 1e-9) + 1}, (_, i) => i * step),
        share: value => value / end,
    };
}

/* Whole powers of ten. A value below the range, such as 0, lies at its foot. */
function logScale(values, tickCount) {
    const powers = values.filter(value => value > 0).map(Math.log10);
    const first = Math.floor((least(powers, Number) ?? -1) + 1e-9);
    const last = Math.max(Math.ceil((most(powers, Number) ?? 0) - 1e-9), first + 1);
    const stride = Math.ceil((last - first) / tickCount);
    const ticks = [];
    for (let power = last; power >= first; power -= stride) ticks.unshift(10 ** power);
    return {
        ticks,
        share: value => (value > 0 ? clamp((Math.log10(value) - first) / (last - first), 0, 1) : 0),
    };
}
