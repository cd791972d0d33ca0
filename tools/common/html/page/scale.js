/* Scales: a range that holds the values, its ticks, and share(value), which is
   how far along the range a value lies, from 0 to 1. */

/* The least of 1, 2 or 5 times a power of ten that is not below `rough`. */
function roundStep(rough) {
    const power = 10 ** Math.floor(Math.log10(rough));
    return power * [1, 2, 5, 10].find(factor => factor * power >= rough * 0.999);
}

/* From zero. A `tight` scale ends at the largest value, unless the next tick is near. */
function linearScale(values, tickCount, {whole = false, tight = false} = {}) {
    const largest = most(values, Number) || 1;
    const step = Math.max(roundStep(largest / tickCount), whole ? 1 : 0);
    const nextTick = Math.ceil(largest / step - 1e-9) * step;
    const end = tight && nextTick > largest * 1.04 ? largest : nextTick;
    return {
        ticks: Array.from({length: Math.floor(end / step + 1e-9) + 1}, (_, i) => i * step),
        share: value => value / end,
    };
}

/* Ticks at powers of ten and, over a short range, at 2 and 5 times those. A value below the
   range, such as 0, lies at its foot. */
function logScale(values, tickCount) {
    const positive = values.filter(value => value > 0);
    const [smallest, largest] = [least(positive, Number) ?? 0.1, most(positive, Number) ?? 1];
    const [first, last] = [Math.floor(Math.log10(smallest)), Math.ceil(Math.log10(largest))];
    const factors = largest / smallest < 100 ? [1, 2, 5] : [1];
    const stride = Math.max(1, Math.ceil((last - first) / tickCount));
    const marks = [];
    for (let power = first - stride; power <= last + stride; power += stride) {
        marks.push(...factors.map(factor => Number(`${factor}e${power}`)));
    }
    const foot = marks.findLast(mark => mark < smallest);
    const ticks = marks.filter(mark => mark >= foot && mark <= marks.find(top => top >= largest));
    const share = value => Math.log(Math.max(value, foot) / foot) / Math.log(ticks.at(-1) / foot);
    return {ticks, share};
}

/* Logarithmic from the least value to the largest, with a tick at each value that has room. */
function sampledScale(values, tickCount) {
    const all = sorted(distinct(values), Number);
    const share = value => Math.log(value / all[0]) / Math.log(all.at(-1) / all[0]);
    const ticks = [all[0]];
    for (const value of all) {
        if (share(value) - share(ticks.at(-1)) > 0.6 / tickCount) ticks.push(value);
    }
    return {ticks, share};
}
