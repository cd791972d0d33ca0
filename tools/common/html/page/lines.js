/* A chart of points joined by lines.

   An axis is {title, format}; either may be `log`, and x `whole`. A series is
   {name, style, points}, with a style from seriesStyle() and, if it is a model rather than a
   measurement, `dash`. A point is {x, y}, optionally with a `label`, an interval (`low`, `high`) and
   `facts` to show when it is picked. Intervals are whiskers, or one shaded `band`.
   A line joins its points by their `order`, or else by x. */

const DASH = {predicted: "6 4", bound: "2 4", level: "12 3 2 3"};
const MARKERS = [
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "M-3.5-3.5h7v7h-7z",
    "M0-5l4.5 8h-9z",
    "M0-5l5 5-5 5-5-5z",
    "M0 5l4.5-8h-9z",
];
const CROWDED = 40; /* points in a series, beyond which markers would hide its line */

/* Colours and markers repeat at different lengths, so that forty series all differ. */
const seriesStyle = index => ({
    colour: `var(--series-${index % 8})`,
    marker: MARKERS[index % MARKERS.length],
});
const NEUTRAL = {colour: "var(--soft-ink)", marker: MARKERS[1]};

const stroke = ({style, dash}, d) =>
    svg("path", {
        d,
        fill: "none",
        stroke: style.colour,
        "stroke-width": dash ? 1.5 : 2,
        "stroke-dasharray": dash,
        "stroke-linejoin": "round",
    });

/* A measured 0 has no place on a logarithmic axis: it is drawn hollow, at the foot. */
const marker = ({style}, x, y, hollow) =>
    svg("path", {
        d: style.marker,
        transform: `translate(${x} ${y})`,
        fill: hollow ? "var(--paper)" : style.colour,
        stroke: style.colour,
    });

const hasMarkers = series => !series.dash && series.points.length <= CROWDED;

function legend(entries) {
    return html(
        "ul",
        {class: "legend"},
        entries.map(series =>
            html(
                "li",
                {},
                svg(
                    "svg",
                    {width: 26, height: 12, "aria-hidden": true},
                    stroke(series, "M0 6h26"),
                    hasMarkers(series) && marker(series, 13, 6),
                ),
                html("span", {}, series.name),
            ),
        ),
    );
}

const tickText = (axis, value) => (axis.format ?? number)(value);
const labelWidth = labels => 7.7 * most(labels, text => text.length).length + 3;

/* The axes, and the functions x and y that place a value between them. */
function frame(chart, points, width, height) {
    const heights = points.flatMap(point => [point.y, point.high]).filter(isNumber);
    const yScale = chart.y.log ? logScale(heights, 8) : linearScale(heights, height / 60);
    const left = labelWidth(yScale.ticks.map(tick => tickText(chart.y, tick))) + 10;
    const [right, top, bottom] = [width - 20, 30, height - 44];
    const xScale = (chart.x.log ? sampledScale : linearScale)(
        points.map(point => point.x),
        Math.max(5, (right - left) / 80),
        {whole: chart.x.whole, tight: true},
    );
    const x = value => left + xScale.share(value) * (right - left);
    const y = value => bottom - yScale.share(value) * (bottom - top);
    const shapes = [
        axisTitle(0, 14, `↑ ${chart.y.title}${chart.y.log ? " (log scale)" : ""}`),
        axisTitle((left + right) / 2, height - 6, `${chart.x.title} →`, "middle"),
        yScale.ticks.map(tick => [
            svg("path", {class: "grid", d: `M${left} ${y(tick)}H${right}`}),
            label(left - 8, y(tick) + 4, tickText(chart.y, tick), "end"),
        ]),
        xScale.ticks.map(tick => [
            svg("path", {class: "axis", d: `M${x(tick)} ${bottom}v5`}),
            label(x(tick), bottom + 19, tickText(chart.x, tick), "middle"),
        ]),
        svg("path", {class: "axis", d: `M${left} ${bottom}H${right}`}),
    ];
    return {x, y, top, bottom, shapes};
}

function drawSeries(chart, series, {x, y}) {
    const offScale = point => chart.y.log && point.y <= 0;
    const line = series.points
        .filter(point => !offScale(point))
        .map(point => `${x(point.x)} ${y(point.y)}`);
    const ranged = series.band
        ? series.points.filter(point => isNumber(point.high) && !offScale({y: point.low}))
        : [];
    const edge = end => ranged.map(point => `${x(point.x)} ${y(point[end])}`);
    const shaded = ranged.length > 1;
    return [
        shaded &&
            svg("path", {
                d: `M${[...edge("high"), ...edge("low").reverse()].join("L")}z`,
                fill: series.style.colour,
                "fill-opacity": 0.1,
            }),
        line.length > 1 && stroke(series, `M${line.join("L")}`),
        /* A model known at one place only is a short level stroke. */
        line.length === 1 && series.dash && stroke(series, `M${line[0]}m-11 0h22`),
        hasMarkers(series) &&
            series.points.map(point => [
                point.label && label(x(point.x), y(point.y) - 9, point.label, "middle"),
                !shaded &&
                    isNumber(point.high) &&
                    stroke(series, `M${x(point.x)} ${y(point.low)}V${y(point.high)}`),
                marker(series, x(point.x), y(point.y), offScale(point)),
            ]),
    ];
}

function drawLines(chart, width) {
    const height = chart.height ?? clamp(width * 0.5, 320, 420);
    const axes = frame(
        chart,
        chart.series.flatMap(series => series.points),
        width,
        height,
    );
    const target = (series, point) => ({
        x: axes.x(point.x) - 5,
        y: axes.y(point.y) - 5,
        width: 10,
        height: 10,
        describe: () => ({
            title: series.name,
            facts: [
                [chart.x.title, tickText(chart.x, point.x)],
                [chart.y.title, tickText(chart.y, point.y)],
                ...(point.facts ?? []),
            ],
        }),
    });
    const cursor =
        chart.cursor &&
        svg("path", {class: "mark", d: `M${axes.x(chart.cursor())} ${axes.top}V${axes.bottom}`});
    const events = (chart.events?.at ?? []).map(at =>
        fill(
            stroke(chart.events, `M${axes.x(at)} ${axes.top}V${axes.bottom}`),
            {class: "event"},
            [],
        ),
    );
    const lines = chart.series.map(series => drawSeries(chart, series, axes));
    return {
        height,
        shapes: [axes.shapes, events, lines, cursor],
        targets: chart.series
            .filter(series => !series.dash)
            .map(series => series.points.map(point => target(series, point))),
    };
}

/* Takes {title, x, y, series}, and optionally `height`; cursor(), the x to draw a rule at; and
   `events`, a {name, style, dash, at} that is marked at each x in `at`. `modelName` is what the
   legend calls the dashed lines. A series without a name stays out of the legend. */
function linePlot(chart) {
    const drawable = points =>
        sorted(
            points.filter(point => isNumber(point.x) && isNumber(point.y)),
            point => point.order ?? point.x,
        );
    const series = chart.series
        .map(each => ({...each, points: drawable(each.points)}))
        .filter(each => each.points.length > 0);
    const plot = new Plot(chart.title, width => drawLines({...chart, series}, width));
    const named = series.filter(each => each.name);
    const models = series.some(each => !each.name && each.dash === DASH.predicted)
        ? [{name: chart.modelName ?? "predicted", style: NEUTRAL, dash: DASH.predicted}]
        : [];
    const entries = [...named, ...models, chart.events].filter(Boolean);
    return {plot, nodes: [series.length > 1 && legend(entries), plot.node]};
}

const lineFigure = chart => figure({...chart, content: linePlot(chart).nodes});
