/* A chart of horizontal bars in named groups.

   It takes {title, x, groups}: an axis as in lines.js, and a list of {name, bars}.
   `nameLength` lets names be longer where there is room. A bar is
   {name, style, value, label}, optionally with a range (`low`, `high`) and `facts`. */

const BAR = {height: 16, pitch: 21, heading: 26};

function drawBars(chart, width) {
    const bars = chart.groups.flatMap(group => group.bars);
    const room = clamp(Math.floor(width / 24), 16, chart.nameLength ?? 16);
    const left = labelWidth(bars.map(bar => shorten(bar.name, room))) + 10;
    const right = width - Math.max(20, labelWidth(bars.map(bar => bar.label)) + 8);
    const scale = linearScale(
        bars.map(bar => bar.high ?? bar.value),
        Math.max(4, (right - left) / 80),
        {tight: true},
    );
    const x = value => left + scale.share(value) * (right - left);
    const shapes = [];
    const targets = [];
    let y = 0;
    for (const group of chart.groups) {
        shapes.push(axisTitle(0, y + 19, shorten(group.name, width / 7)));
        y += BAR.heading;
        const height = group.bars.length * BAR.pitch;
        shapes.push(
            scale.ticks.map(tick =>
                svg("path", {class: "grid", d: `M${x(tick)} ${y - 2}v${height}`}),
            ),
        );
        for (const bar of group.bars) {
            const box = {x: left, y, width: Math.max(1, x(bar.value) - left), height: BAR.height};
            shapes.push(drawBar({...bar, name: shorten(bar.name, room)}, box, x));
            targets.push([
                {...box, describe: () => ({title: `${group.name}: ${bar.name}`, facts: bar.facts})},
            ]);
            y += BAR.pitch;
        }
    }
    shapes.push(
        scale.ticks.map(tick => label(x(tick), y + 14, tickText(chart.x, tick), "middle")),
        axisTitle(width / 2, y + 34, `${chart.x.title} →`, "middle"),
    );
    return {height: y + 40, shapes, targets};
}

function drawBar(bar, box, x) {
    const middle = middleOf(box).y;
    return [
        label(box.x - 8, middle + 4, bar.name, "end"),
        svg("rect", {...box, fill: bar.style.colour}),
        bar.high > bar.low &&
            svg("path", {
                stroke: "var(--ink)",
                d: `M${x(bar.low)} ${middle - 4}v8m0-4H${x(bar.high)}m0-4v8`,
            }),
        label(x(bar.high ?? bar.value) + 6, middle + 4, bar.label),
    ];
}

const barFigure = chart =>
    figure({...chart, content: new Plot(chart.title, width => drawBars(chart, width)).node});
