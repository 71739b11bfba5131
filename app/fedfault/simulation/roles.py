"""What the server's process and each plant's process do. Keys pass through pipes, and never touch the disk."""

import sys
from collections.abc import Mapping
from multiprocessing.connection import Connection
from pathlib import Path

import structlog

from fedfault.simulation.plan import Plan
from fedfault.simulation.run_folder import PLANTS_FOLDER
from fedfault_client.app import site_app
from fedfault_client.link import take_part
from fedfault_client.site import FolderSite
from fedfault_common.errors import FedfaultError
from fedfault_common.invitation import Invitation
from fedfault_common.logs import log
from fedfault_common.validation import Settings
from fedfault_common.wire import LOOPBACK, Address
from fedfault_server.enrolment.authority import Authority
from fedfault_server.enrolment.inviting import invitation_for
from fedfault_server.enrolment.register import Register
from fedfault_server.link.listener import Listener
from fedfault_server.strategy import FederationStrategy


class Readiness(Settings):
    """What a plant tells the host once its recordings are read."""

    name: str
    has_labels: bool


def run_plant(plan: Plan, folder: Path, pipe: Connection) -> None:
    structlog.contextvars.bind_contextvars(source=folder.resolve().name)
    try:
        site = FolderSite(folder, plan.out)
        examples = site.examples(plan.federation.classes, plan.federation.features)
        site.out = plan.out / PLANTS_FOLDER / site.name
        pipe.send_bytes(Readiness(name=site.name, has_labels=len(examples.labelled) > 0).model_dump_json().encode())
        take_part(site_app(lambda _context: site), Invitation.model_validate_json(pipe.recv_bytes()))
    except (FedfaultError, OSError) as error:
        for line in str(error).splitlines():
            log.warning(line)
        sys.exit(1)


def run_server(plan: Plan, pipes: Mapping[str, Connection]) -> None:
    authority, register, anywhere = Authority.create(), Register(), Address(host=LOOPBACK, port=0)
    listener = Listener(anywhere, authority.for_server(anywhere), lambda: register)
    with listener:
        for name, pipe in pipes.items():
            invitation = invitation_for(name, plan.federation, listener.address, authority, days=365)
            register = register.adding(invitation)
            pipe.send_bytes(invitation.model_dump_json().encode())
        FederationStrategy(plan.federation, plan.out, expected_plants=pipes.keys()).run(listener.grid)
