"""The federation as a Flower ServerApp, for stock Flower's runtime."""

from pathlib import Path

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from fedfault_common.errors import FedfaultError
from fedfault_common.settings import read_federation
from fedfault_server.strategy import FederationStrategy

app = ServerApp()


@app.main()
def _main(grid: Grid, context: Context) -> None:
    config = context.run_config
    if not (config.get("federation") and config.get("out")):
        raise FedfaultError("""Run the app with --run-config 'federation="federation.toml" out="DIR"'.""")
    federation, out = read_federation(Path(str(config["federation"]))), Path(str(config["out"]))
    strategy = FederationStrategy(federation, out, expected_plants=int(config.get("plants", 0)))
    strategy.run(grid)
    strategy.deliver(grid)
