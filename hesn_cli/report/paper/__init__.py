"""The papers' tables and figures. Each is a function of the studies that it needs."""

from collections.abc import Callable

from matplotlib.figure import Figure

from hesn_cli.report.paper import figures, tables
from hesn_cli.report.paper.tables import Studies
from hesn_cli.report.sheets import Sheet

TABLES: dict[str, Callable[[Studies], Sheet]] = {
    function.__name__: function
    for function in (tables.table3, tables.table4, tables.table5, tables.table7, tables.valid_times, tables.paired)
}
FIGURES: dict[str, Callable[[Studies], Figure]] = {f"figure{n}": getattr(figures, f"figure{n}") for n in range(2, 11)}
ITEMS = TABLES | FIGURES
GROUPS = {"tables": list(TABLES), "figures": list(FIGURES), "all": list(ITEMS)}
