"""What server and plant share: settings, the network, the messages and the model file."""

import os

# Flower reads these when it is imported, and reports to its makers unless told otherwise.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"

# gRPC's own log lines only repeat ours, in its terms.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
