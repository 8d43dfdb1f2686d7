"""hesn's defaults on short series, and on one clean variable; and what choosing them costs.

gilpin        133 chaotic systems, with 150 and 1,000 training rows
one_variable  x of Lorenz and of Rössler, with 5,000 rows
cost          the seconds of hesn.fit. Run it on a quiet machine
"""

from benchmarks import cost, gilpin, harness, one_variable, pretrained

SEEDS = 3


def main() -> None:
    parser = harness.options(__doc__, SEEDS)
    harness.add_subset(parser, "--parts", ["gilpin", "one_variable", "cost"])
    parser.add_argument("--set", choices=["test", "train"], default="test", help="gilpin: develop on train")
    harness.add_subset(parser, "--rows", gilpin.POINTS_PER_PERIOD, int)
    parser.add_argument("--every", type=harness.count, default=1, metavar="N", help="gilpin: only every Nth system")
    harness.add_subset(parser, "--systems", one_variable.SYSTEMS)
    parser.add_argument(
        "--long-runs", type=harness.count, default=one_variable.LONG_RUNS, help="one_variable: for each system"
    )
    pretrained.add_option(parser)
    asked = parser.parse_args()
    seeds = harness.fresh_seeds(asked.seeds)
    with harness.publishing(asked.out) as publish:
        if "gilpin" in asked.parts:
            publish(f"short_{asked.set}", gilpin.sheet(asked.set, asked.rows, asked.every, seeds, asked.chronos))
        if "one_variable" in asked.parts:
            publish("one_variable", one_variable.sheet(asked.systems, asked.long_runs, seeds))
        if "cost" in asked.parts:
            publish("cost", cost.sheet(seeds))


if __name__ == "__main__":
    main()
