"""How much memory a config will need, known before any work is done."""

from hesn_cli.config.network import Network
from hesn_cli.config.schema import Config
from hesn_cli.machine import require_memory

INTERPRETER = 300e6  # bytes for Python and the libraries


def fit_bytes(network: Network, variables: int) -> float:
    """A ridge factor, its working copies, chunks of features, and the weights while they are drawn."""
    local = network.local
    links, inputs = 0, local.size + 2 * local.halo if local else variables
    outputs, windows = (local.size, max(1, variables // local.size)) if local else (variables, 1)
    factors = windows if local and not local.shared else 1
    for layer in network.stack:
        links += layer.units * (min(layer.degree, layer.units) + (inputs if layer.input_weights == "dense" else 1) + 1)
        inputs = layer.units
    width = network.nodes + outputs
    rows = 4096 + (256 * factors if local else 0) + 50 * windows
    return 8.0 * ((2 + factors) * width**2 + rows * width + (4 + 2 * network.ensemble) * links)


def forecast_bytes(config: Config, variables: int) -> float:
    return 8.0 * (4 + config.model.ensemble) * config.starts * config.forecast_rows * variables


def run_bytes(config: Config, variables: int) -> float:
    series = 8.0 * 4 * 2 * config.training_rows * variables
    return INTERPRETER + series + fit_bytes(config.model, variables) + forecast_bytes(config, variables)


def check_fit(network: Network, variables: int) -> None:
    require_memory(fit_bytes(network, variables), f"fitting {network.nodes:,} nodes", "model.units")


def check_run(config: Config, variables: int) -> None:
    check_fit(config.model, variables)
    check_forecast(config, variables)
    require_memory(run_bytes(config, variables), f"training on {config.training_rows:,} rows", "training.steps")


def check_forecast(config: Config, variables: int) -> None:
    require_memory(forecast_bytes(config, variables), "the forecasts", "forecast.steps")
