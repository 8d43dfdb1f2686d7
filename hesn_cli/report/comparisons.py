"""A comparison's table, its verdict and its files."""

import json
from pathlib import Path
from typing import Any

from hesn_cli.analysis.statistics import MIN_PAIRS
from hesn_cli.experiment import layout, ownership
from hesn_cli.report.export import as_text, write_csv
from hesn_cli.report.sheets import Cell, Sheet
from hesn_cli.report.terminal import number
from hesn_cli.studies import summary
from hesn_cli.studies.compare import Comparison
from hesn_cli.studies.comparison import Standing

SCORES = {"valid_steps": "valid steps", "normalised_mae": "MAE / σ"}


def score_name(metric: str) -> str:
    return SCORES.get(metric, metric.replace("_", " "))


def as_dict(comparison: Comparison) -> dict[str, Any]:
    metric, best = comparison.metric, comparison.ranked[0]

    def entry(standing: Standing) -> dict[str, Any]:
        median, low, high = standing.interval(metric)
        behind = best.lead_over(standing, metric)
        return {
            "model": standing.label,
            "nodes": standing.nodes,
            "tried": standing.tried,
            "median": median,
            "low": low,
            "high": high,
            "lost": standing.lost,
            "behind": behind.median,
            "behind_low": behind.low,
            "behind_high": behind.high,
            "clearly_behind": behind.is_clear,
            "tuned": standing.tuned,
        }

    models = list(map(entry, comparison.standings))
    return {"metric": metric, "seeds": len(best.results), "models": models, "verdict": verdict(comparison)}


def verdict(comparison: Comparison) -> str:
    metric, (best, *others) = comparison.metric, comparison.ranked
    seeds = len(best.results)
    if best.lost == seeds:
        return "Every trial diverged or failed, so there is nothing to compare."
    lead = f"{best.label} has the best median, {number(best.interval(metric)[0])}"
    if seeds < MIN_PAIRS:
        return f"{lead}, but with fewer than {MIN_PAIRS} seeds no difference can be told from chance."
    beaten = [other.label for other in others if best.lead_over(other, metric).is_clear]
    level = [other.label for other in others if other.label not in beaten]
    claims = [f"is better than {_listed(beaten, 'and')}"] if beaten else []
    claims += [f"cannot be told from {_listed(level, 'or')}"] if level else []
    return f"{lead}. In paired seeds, it {', and '.join(claims)}."


def sheet(comparison: Comparison) -> Sheet:
    found, score = as_dict(comparison), score_name(comparison.metric)
    columns = "model", "nodes", "tried", "median", "low", "high", "behind", "behind_low", "behind_high", "lost"
    header = ["model", "nodes", "tried", "median", "from", "to", "behind", "from", "to", "lost"]
    rows: list[list[Cell]] = [[model[column] for column in columns] for model in found["models"]]
    direction = "higher" if summary.sign_of(comparison.metric) > 0 else "lower"
    notes = [
        "Each model tried its settings within the training rows.",
        f"Its median is over {found['seeds']} other seeds, and {direction} is better.",
        "Behind is its median distance from the best model, seed by seed. Both have 95% intervals.",
    ]
    if comparison.metric != summary.metric_of(comparison.standings[0].results[0]["metrics"]):
        notes.append("The valid times are too short, or outlast the forecasts, so the error is compared instead.")
    if len({standing.nodes for standing in comparison.standings if standing.nodes}) > 1:
        notes.append("The sizes differ, as a model that sets or chooses its own keeps it.")
    if any(standing.lost for standing in comparison.standings):
        notes.append("Lost trials diverged or failed, and count as the worst score.")
    if comparison.same_rows:
        notes.append("Seeds change the weights but not the rows, so the intervals hold for these rows alone.")
    return Sheet(f"{comparison.name}: {score}", header, rows, " ".join([*notes, found["verdict"]]))


def tuned_settings(comparison: Comparison) -> list[str]:
    return [f"{one.label} was tuned to {summary.label(one.tuned)}." for one in comparison.standings if one.tuned]


def write(folder: Path, comparison: Comparison) -> None:
    """The table in three forms, every trial's scores, and the summary."""
    sheet(comparison).write(folder / layout.TABLE)
    metrics = list(dict.fromkeys([comparison.metric, "valid_steps", "normalised_mae", "status", "reason"]))
    trials = (
        [as_text(standing.label), result["seed"], *(result["metrics"].get(key) for key in metrics)]
        for standing in comparison.standings
        for result in standing.results
    )
    write_csv(folder / layout.RESULTS, ["model", "seed", *metrics], trials)
    ownership.write_text(folder / layout.SUMMARY, json.dumps(as_dict(comparison), indent=2) + "\n")


def _listed(names: list[str], conjunction: str) -> str:
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else names[0]
