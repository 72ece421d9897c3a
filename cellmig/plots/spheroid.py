"""Figures of spheroid sizes and of their fits."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations, cycle
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from ..inference.evidence.odds import SCALES as EVIDENCE_SCALES
from ..parameters import Parameter
from ..spheroid.laws import LAWS
from ..spheroid.noise import SCALES
from ..spheroid.result import SpheroidFit
from . import study
from .style import BLUE, COLOURS, GREEN, GREY, ORANGE, PURPLE, RED, SKY, Captioned, literal, panels, styled

LAW_COLOURS = dict(zip(LAWS, cycle([ORANGE, BLUE, GREEN, RED, SKY, PURPLE])))
_OWN_COLOURS = ("#332288", "#999933", "#882255", "#44AA99")  # for users' laws
_MOST_PANELS = 24
_MOST_LABELS = 32
_SYMBOLS = {
    "r0": "r₀",
    "alpha": "α",
    "delta": "δ",
    "lambda": "λ",
    "lambda0": "λ₀",
    "lambda1": "λ₁",
    "zeta": "ζ",
    "alpha_g": "$α_G$",
    "beta_g": "$β_G$",
    "sigma": "σ",
    "tau": "τ",
}
_NAME_ROOM = 120  # letters of groups' names that fit beside or below one panel


@styled
def sizes(table: pd.DataFrame) -> Figure:
    """Each spheroid's radius over time, coloured by group."""
    figure, [[axes]] = panels()
    groups = table["group"] if "group" in table else pd.Series("", table.index)
    for index, (group, members) in enumerate(table.groupby(groups, sort=False)):
        for number, (_, own) in enumerate(members.groupby("spheroid", sort=False)):
            colour, label = _group_colour(index, groups.nunique()), literal(group) if number == 0 else None
            marker = "." if len(table) < 300 or len(own) == 1 else ""
            axes.plot(own["time"], own["radius"], marker=marker, lw=0.8, alpha=0.8, label=label, color=colour)
    axes.set(xlabel="time (days)", ylabel="radius (µm)")
    if "group" in table and len("".join(map(str, groups.unique()))) <= _NAME_ROOM and groups.nunique() <= 12:
        figure.legend(loc="outside right upper")
    elif "group" in table:
        columns = max(1, 90 // (groups.astype(str).str.len().max() + 10))
        figure.set_figheight(3.2 + 0.17 * -(-groups.nunique() // columns))
        figure.legend(loc="outside lower center", ncols=columns, fontsize="x-small")
    return figure


@styled
def predictions(
    fit: SpheroidFit, spheroids: Sequence[str] | None = None, *, until: float | None = None, scale: str = "radius"
) -> Figure:
    """Predictive bands, a row per spheroid (default: the first three) and a column per law. `until` adds a forecast."""
    draw = partial(_draw_band, fit=fit, until=until, scale=scale)
    return _by_spheroid_and_law(fit, spheroids, draw, f"{scale} ({SCALES[scale].unit})")


@styled
def residuals(fit: SpheroidFit, spheroids: Sequence[str] | None = None) -> Figure:
    """`predictions` less each law's median radius, which shows misfits too small to see beside the whole curve."""

    def draw(axes: Any, name: str, law: str) -> None:
        curve = fit.curve(name)
        band = fit.predict(name, law, curve.index)
        _draw_interval(axes, band.sub(band["median"], axis=0), fit, law)
        _draw_readings(axes, curve.index, curve - band["median"])

    return _by_spheroid_and_law(fit, spheroids, draw, "radius − median (µm)")


@styled
def best_fits(fit: SpheroidFit, spheroids: Sequence[str] | None = None) -> Figure:
    """Each spheroid's readings beside the band of its likeliest law."""
    names, best = list(spheroids or fit.spheroids), fit.log_evidence().idxmax(axis=1)
    columns = min(4, len(names))
    rows = -(-len(names) // columns)
    figure, grid = panels(rows, columns, height=1.2 + 1.4 * rows, sharey=True)
    for axes, name in zip(grid.flat, names, strict=False):
        _draw_band(axes, name, str(best[name]), fit=fit, until=None, scale="radius")
        axes.set_title(f"{literal(name[-22:])}\n{fit.laws[str(best[name])].label}", fontsize="small")
    for axes in grid.flat[len(names) :]:
        axes.set_visible(False)
    figure.supxlabel("time (days)", fontsize="medium")
    figure.supylabel("radius (µm)", fontsize="medium")
    return figure


@styled
def marginals(fit: SpheroidFit, spheroid: str, law: str, *, truth: Mapping[str, float] | None = None) -> Figure:
    """Each parameter's posterior, with its prior as a line if that is the default, and the truth, if known, dashed."""
    draws = fit.draws(spheroid, law)
    described = {each.name: each for each in fit.model(spheroid, law).parameters} if fit.has_function(law) else {}
    rows = -(-draws.shape[1] // 5)
    figure, grid = panels(rows, -(-draws.shape[1] // rows), height=0.2 + 1.8 * rows)
    for axes, (name, values) in zip(grid.flat, draws.items(), strict=False):
        parameter = described.get(str(name)) or Parameter(str(name), "", logarithmic=values.min() > 0)
        forward, back = (np.log, np.exp) if parameter.logarithmic else (np.positive, np.positive)
        shown = forward(values)
        heights, edges = np.histogram(shown, bins=25, density=True)
        axes.stairs(heights, back(edges), fill=True, color=_colour(fit, law))
        if parameter.prior and name not in fit.details["priors"]:
            span = back(shown.mean() + np.linspace(-4, 4, 100) * shown.std())
            axes.plot(span, parameter.prior.pdf(span) * (span if parameter.logarithmic else 1), color=GREY)
        if truth and name in truth:
            axes.axvline(truth[parameter.name], color="black", ls="--", lw=1)
        symbol = _SYMBOLS.get(str(name), name)
        axes.set(xlabel=f"{symbol} ({parameter.unit})" if parameter.unit else symbol, yticks=[])
        axes.set_title(fill(parameter.label, 18), fontsize="small")
        axes.spines["left"].set_visible(False)
        if parameter.logarithmic:
            _log_x(axes)
    for axes in grid.flat[draws.shape[1] :]:
        axes.set_visible(False)
    return figure


@styled
def bayes_factors(
    fits: SpheroidFit | Mapping[str, SpheroidFit], pairs: Sequence[tuple[str, str]] | None = None
) -> Figure:
    """Box plots of 2 ln B against Kass and Raftery's scale: a panel per pair of laws, and a box per group or fit."""
    named = {"": fits} if isinstance(fits, SpheroidFit) else fits
    laws = next(iter(named.values())).details["laws"]
    pairs = pairs or [(second, first) for first, second in combinations(laws, 2)][: max(3, len(laws) - 1)]
    figure, [row] = panels(1, len(pairs), height=3.8, sharey=True)
    for axes, (law, against) in zip(row, pairs, strict=True):
        boxes: dict[str, Any] = {}
        for title, fit in named.items():
            factors = 2 * fit.log_bayes_factors(law, against)
            groups = [title or fit.spheroids[name].get("group", "") for name in factors.index]
            if len("".join(set(groups))) > _NAME_ROOM:
                groups = ["all groups"] * len(groups)
            boxes |= {literal(group): own.to_numpy() for group, own in factors.groupby(np.array(groups), sort=False)}
        axes.boxplot(
            list(boxes.values()), tick_labels=list(boxes), showfliers=False, widths=0.6, medianprops={"color": "black"}
        )
        for place, values in enumerate(boxes.values(), 1):
            axes.plot(place + np.linspace(-0.2, 0.2, len(values) + 2)[1:-1], values, ".", color=_colour(fit, law), ms=4)
        axes.set_title(f"{fit.laws[law].label}\nover {fit.laws[against].label}")
        axes.tick_params(axis="x", labelrotation=45 * (len("".join(boxes)) * len(pairs) > 42))
    _draw_evidence_scale(row)
    return figure


@styled
def model_odds(fit: SpheroidFit) -> Figure:
    """Each law's posterior probability, as a stacked bar per spheroid. Shrinking spheroids have no bar."""
    table = fit.probabilities()
    figure, [[axes]] = panels(height=2.6)
    places, below = np.arange(1, len(table) + 1), np.zeros(len(table))
    for law, shares in table.fillna(0).items():
        axes.bar(places, shares, bottom=below, color=_colour(fit, str(law)), label=fit.laws[str(law)].label)
        below = below + shares.to_numpy()
    axes.set(ylabel="posterior probability", ylim=(0, 1), xlim=(0, len(table) + 1))
    _label_spheroids(axes, list(table.index))
    figure.legend(loc="outside upper center", ncols=table.shape[1])
    return figure


@styled
def quantities(fit: SpheroidFit) -> Figure:
    """Each spheroid's doubling time, final radius and implied live fraction: medians and 90% intervals."""
    found = list(fit.spheroids.values())
    titles = {
        "doubling_time": "doubling time\n(days)",
        "final_radius": "final radius\n(µm)",
        "live_fraction": "live fraction\nat the end",
    }
    names = [name for name in titles if any(name in each["quantities"] for each in found)]
    groups = list(dict.fromkeys(each.get("group") for each in found))
    figure, grid = panels(len(names), 1, height=0.8 + 1.3 * len(names), sharex=True)
    for [axes], name in zip(grid, names, strict=True):
        low, middle, high = pd.DataFrame([each["quantities"].get(name, {}) for each in found]).to_numpy(float).T
        top = 1 if name == "live_fraction" else 2.5 * np.quantile(np.append(middle[np.isfinite(middle)], 1), 0.9)
        for index, group in enumerate(groups):
            own = np.flatnonzero([each.get("group") == group for each in found])
            colour = _group_colour(index, len(groups))
            axes.vlines(own + 1, low[own], np.fmin(high[own], top), color=colour, lw=1)
            axes.plot(own + 1, middle[own], "o", ms=3, color=colour, label=literal(group))
        axes.set(ylabel=titles[name], ylim=(0, min(top, 1.05 * np.nanmax(np.minimum(high, top)))))
    _label_spheroids(grid[-1, 0], list(fit.spheroids))
    if groups != [None] and len(groups) <= 12:
        figure.legend(handles=list(grid[0, 0].lines), loc="outside upper center", ncols=4)
    return figure


@styled
def live_fraction(fit: SpheroidFit, spheroid: str) -> Figure:
    """The live fraction over time that each law implies for one spheroid, with 90% bands."""
    figure, [[axes]] = panels(height=2.8)
    for law in [law for law in fit.details["laws"] if fit.laws[law].live_fraction]:
        times = fit.curve(spheroid).index
        _draw_interval(axes, fit.live_fraction(spheroid, law, np.linspace(times[0], times[-1], 60)), fit, law)
    axes.set(xlabel="time (days)", ylabel="live fraction", ylim=(0, 1))
    axes.legend()
    return figure


@styled
def cohort(fit: SpheroidFit) -> Figure:
    """The groups' mean curves beside the likeliest law's, and what each law leaves unexplained."""
    means = fit.tree["cohort_means"].to_dataset()
    best = _cohort_laws(fit)[0]
    figure, [[left, right]] = panels(1, 2)
    for group, marker in zip(means["group"].to_numpy(), "o^sD", strict=False):
        own = means.sel(group=group)
        left.plot(own["time"], own["radius"], marker, color="black", mfc="none", ms=3, mew=0.5, label=literal(group))
        left.plot(own["time"], own["fitted"].sel(law=best), color=_colour(fit, best))
    for law in _cohort_laws(fit):
        misses = (means["radius"] - means["fitted"].sel(law=law)).mean("group")
        right.plot(means["time"], misses, color=_colour(fit, law), lw=1, label=fit.laws[law].label)
    right.axhline(0, color=GREY, lw=0.6)
    left.set(xlabel="time (days)", ylabel="mean radius (µm)", title=f"The means, and {fit.laws[best].label}")
    right.set(xlabel="time (days)", ylabel="measured − law (µm)", title="What the groups' means share")
    if means.sizes["group"] > 1:
        left.legend()
    right.legend()
    return figure


@styled
def cores(fit: SpheroidFit) -> Figure:
    """Median cores against the radius, with each law's, and each law's mean miss over time."""
    found = fit.tree["cohort_cores"].to_dataset().sortby("radius")
    figure, [[left, right]] = panels(1, 2)
    left.plot(found["radius"], found["core"], "o", color="black", mfc="none", ms=4)
    for law in _cohort_laws(fit):
        fitted = found["fitted"].sel(law=law)
        left.plot(found["radius"], fitted, color=_colour(fit, law), label=fit.laws[law].label)
        misses = pd.Series(found["core"] - fitted).groupby(found["time"].to_numpy()).mean()
        right.plot(misses, ".-", color=_colour(fit, law))
    right.axhline(0, color=GREY, lw=0.6)
    left.set(xlabel="radius (µm)", ylabel="radius of the core (µm)")
    right.set(xlabel="time (days)", ylabel="measured − law (µm)")
    left.legend()
    return figure


@styled
def forecasts(fit: SpheroidFit) -> Figure:
    """The readings, and each spheroid's forecast with its 90% interval, spread a little about the day."""
    table, day = fit.forecasts().sort_values("median"), fit.details["forecast_day"] or 0
    figure = sizes(_readings(fit))
    groups = list(dict.fromkeys(_readings(fit).get("group", [None])))
    colours = [_group_colour(groups.index(fit.spheroids[name].get("group")), len(groups)) for name in table.index]
    places = day + np.linspace(-0.03, 0.03, len(table) + 2)[1:-1] * (day - fit.readings["time"].min())
    figure.axes[0].vlines(places, table["q05"], table["q95"], color=colours, lw=0.8)
    figure.axes[0].scatter(places, table["median"], s=8, color=colours)
    return figure


def report_figures(fit: SpheroidFit) -> list[Captioned]:
    """Any effect of a treatment, the data as read, the cohort, the posterior, and the fit beside the data."""
    names = list(fit.spheroids)
    figures = study.figures(fit.details["study"])
    if any("forecast" in each for each in fit.spheroids.values()):
        caption = "The radii that were fitted, one line per spheroid, and each one's forecast with its 90% interval."
        figures.append(Captioned("sizes", "The data and the forecasts", caption, forecasts(fit)))
    else:
        caption = "The radii that were used, one line per spheroid."
        figures.append(Captioned("sizes", "The data as read", caption, sizes(_readings(fit))))
    if fit.cohort:
        caption = "Waves on the right that every law leaves are the plate's own. They are no evidence for any law."
        figures.append(Captioned("cohort", "The cohort's mean growth", caption, cohort(fit)))
        if fit.cohort["cores"]:
            caption = "A point for each group and day. A trend on the right is something that the law misses."
            figures.append(Captioned("cores", "The dead cores", caption, cores(fit)))
    return figures + _spheroid_figures(fit, names) if names else figures


def _readings(fit: SpheroidFit) -> pd.DataFrame:
    groups = {each["id"]: each["group"] for each in fit.details["spheroids"] if "group" in each}
    if not groups:
        return fit.readings
    order = {group: index for index, group in enumerate(fit.details["study"]["groups"])}
    table = fit.readings.assign(group=fit.readings["spheroid"].map(groups))
    return table.sort_values("group", key=lambda column: column.map(order), kind="stable")


def _cohort_laws(fit: SpheroidFit) -> list[str]:
    evidences = fit.cohort["log_evidence"] if fit.cohort else {}
    return sorted(evidences, key=lambda law: -evidences[law]["value"])


def _group_colour(index: int, count: int) -> str:
    """Many groups are usually doses, and get a ramp in their order."""
    return COLOURS[index] if count <= 5 else to_hex(colormaps["viridis"](0.9 * index / (count - 1)))


def _spheroid_figures(fit: SpheroidFit, names: list[str]) -> list[Captioned]:
    figures = []
    if any(each["verdict"] for each in fit.spheroids.values()):
        caption = (
            "The more of a bar a law fills, the better it is supported. "
            "The laws were equally likely beforehand. A shrinking spheroid has no bar."
        )
        figures.append(Captioned("model-odds", "The probability of each law", caption, model_odds(fit)))
        if len(names) > 1:
            caption = (
                "A dot per spheroid, and a box around the middle half. Above zero, the data favour the first law "
                "named, and below zero the second. The words on the right give the odds, B, in each shaded band."
            )
            figures.append(Captioned("bayes-factors", "The strength of the evidence", caption, bayes_factors(fit)))
    if len(names) > 1 and any(each["quantities"] for each in fit.spheroids.values()):
        caption = (
            "Medians and 90% intervals, averaged over the laws; intervals that reach the top run on beyond it. "
            "The live fraction is what the laws imply, not a measurement."
        )
        figures.append(Captioned("quantities", "What each spheroid's curve implies", caption, quantities(fit)))
    best = str(fit.log_evidence().iloc[0].idxmax())
    caption = (
        f"Spheroid {names[0]} under {fit.laws[best].label}. The histograms are the plausible values after the fit (the "
        "posterior), and the grey lines those before it (the prior). Where the two are alike, the data said little."
    )
    figures.append(
        Captioned("posterior", "What the data say about the parameters", caption, marginals(fit, names[0], best))
    )
    shown = [
        names[index] for index in np.linspace(0, len(names) - 1, min(len(names), _MOST_PANELS)).round().astype(int)
    ]
    caption = "Readings, with the median and the band that should hold 90% of them."
    if len(shown) < len(names):
        caption += f" These are {len(shown)} of the {len(names)} spheroids, evenly spaced through the table."
    fits = predictions(fit) if len(names) <= 3 else best_fits(fit, shown)
    return [*figures, Captioned("fit", "The fit beside the data", caption, fits)]


def _by_spheroid_and_law(
    fit: SpheroidFit, spheroids: Sequence[str] | None, draw: Callable[[Any, str, str], None], ylabel: str
) -> Figure:
    names, laws = list(spheroids or list(fit.spheroids)[:3]), fit.details["laws"]
    figure, grid = panels(len(names), len(laws), height=0.7 + 1.6 * len(names), sharex=True, sharey="row")
    for row, name in zip(grid, names, strict=True):
        for axes, law in zip(row, laws, strict=True):
            draw(axes, name, law)
            axes.set_title(f"{literal(name)}: {fit.laws[law].label}")
    figure.supxlabel("time (days)", fontsize="medium")
    figure.supylabel(ylabel, fontsize="medium")
    return figure


def _draw_interval(axes: Any, band: pd.DataFrame, fit: SpheroidFit, law: str) -> None:
    axes.fill_between(band.index, band["q05"], band["q95"], color=_colour(fit, law), alpha=0.3, lw=0)
    axes.plot(band.index, band["median"], color=_colour(fit, law), lw=1, label=fit.laws[law].label)


def _draw_band(axes: Any, name: str, law: str, *, fit: SpheroidFit, until: float | None, scale: str) -> None:
    curve, shown = fit.curve(name), SCALES[scale].of_radius
    band = fit.predict(name, law, np.linspace(curve.index[0], until or curve.index[-1], 50))
    _draw_interval(axes, band.clip(lower=0).apply(shown), fit, law)
    _draw_readings(axes, curve.index, shown(curve.to_numpy()))


def _colour(fit: SpheroidFit, law: str) -> str:
    return (LAW_COLOURS | dict(zip(fit.details["own_laws"], cycle(_OWN_COLOURS))))[law]


def _draw_readings(axes: Any, times: Any, values: Any) -> None:
    axes.plot(times, values, "+", color="black", ms=3, mew=0.6)


def _draw_evidence_scale(row: Any) -> None:
    categories = EVIDENCE_SCALES["kass-raftery"]
    low, high = min(-12, row[0].get_ylim()[0]), max(14, row[0].get_ylim()[1])
    reach = 2 * max(high, -low)
    starts = 2 * np.log(list(categories))
    for axes in row:
        axes.set_yscale("symlog", linthresh=14, linscale=2.5)
        for start in starts[1:]:
            for sign in (1, -1):
                axes.axhspan(sign * start, sign * reach, color=GREY, alpha=0.09, lw=0, zorder=0)
        axes.axhline(0, color=GREY, lw=0.6)
    ticks = [sign * tick for tick in (2, 6, 10, 30, 100, 1000) for sign in (1, -1)]
    row[0].set_yticks([0, *ticks], [f"{tick}".replace("-", "−") for tick in [0, *ticks]])
    row[0].set(ylabel="2 ln B", ylim=(low * (1.5 if low < -14 else 1), high * (1.5 if high > 14 else 1)))
    for middle, (odds, words) in zip((0, 4, 8, 12), categories.items(), strict=True):
        text = f"{words}, >{odds:g}:1" if odds > 1 else words.replace("worth ", "worth\n")
        row[-1].text(1.03, middle, text, transform=row[-1].get_yaxis_transform(), va="center", size="small", color=GREY)


def _label_spheroids(axes: Any, names: list[str]) -> None:
    axes.set_xlabel("spheroid" if len(names) <= _MOST_LABELS else "spheroid, in the table's order")
    if len(names) <= _MOST_LABELS:
        labels = [literal(name[-16:]) for name in names]
        axes.set_xticks(range(1, len(names) + 1), labels, rotation=90 * (sum(map(len, labels)) > 60), size="small")


def _log_x(axes: Any) -> None:
    """A logarithmic axis with a few round ticks, well inside it, where they cannot run into the next panel's."""
    axes.set_xscale("log")
    left, right = axes.get_xlim()
    low, high = np.geomspace(left, right, 25)[[1, -2]]
    multiples = (1, 2, 5) if high < 20 * low else (1, 3) if high < 100 * low else (1,)
    locator = MaxNLocator(4, steps=[1, 2, 5, 10]) if high < 5 * low else LogLocator(subs=multiples)
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    ticks = ticks[:: max(1, -(-len(ticks) // 3))]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks], fontsize="small")
    axes.minorticks_off()
