/* Scales: a range with round ends that holds the values, its ticks, and share(value), which is
   how far along the range a value lies, from 0 to 1. */

/* The least of 1, 2 or 5 times a power of ten that is not below `rough`. */
function roundStep(rough) {
    const power = 10 ** Math.floor(Math.log10(rough));
    return power * [1, 2, 5, 10].find(factor => factor * power >= rough * 0.999);
}

function linearScale(values, tickCount, {fromZero = true, whole = false} = {}) {
    const smallest = fromZero ? 0 : least(values, Number) ?? 0;
    const span = (most(values, Number) ?? 0) - smallest || 1;
    const step = Math.max(roundStep(span / tickCount), whole ? 1 : 0);
    const first = Math.floor(smallest / step + 1e-9);
    const last = Math.ceil((smallest + span) / step - 1e-9);
    return {
        ticks: Array.from({length: last - first + 1}, (_, i) => (first + i) * step),
        share: value => (value / step - first) / (last - first),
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
    return {ticks, share: value => value > 0 ? clamp((Math.log10(value) - first) / (last - first), 0, 1) : 0};
}
