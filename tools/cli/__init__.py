"""The `clinicline` command.

Each command imports its heavy modules only when it runs, so that the others start quickly. The
commands' docstrings and option help are also the manual's command reference.
"""

import click

from clinicline.tools.cli import (
    appliance,
    assistant,
    care,
    data,
    ehr,
    gate,
    gate_reviews,
    outbound,
    phone,
    records,
    service,
    triage,
    upgrade,
    users,
    waitlist,
)
from clinicline.tools.cli.common import config_option


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="clinicline", prog_name="clinicline")
@config_option
def main() -> None:
    """Clinicline answers a clinic's phone, and gets an emergency to a person.

    Run a command with --help to see what it does.
    """


for _command in (
    service.init,
    service.run,
    service.status,
    service.models,
    appliance.install,
    upgrade.upgrade,
    appliance.reload,
    appliance.doctor,
    appliance.drill,
    data.backup,
    data.restore,
    data.patients,
    phone.demo,
    phone.call,
    phone.analyze,
    outbound.dial,
    outbound.outbound,
    care.care,
    triage.triage,
    assistant.chat,
    assistant.understand,
    assistant.import_files,
    ehr.ehr,
    gate.gate,
    records.calls,
    records.requests,
    records.alerts,
    waitlist.waitlist,
    users.users,
    users.audit,
):
    main.add_command(_command)
for _command in gate_reviews.COMMANDS:
    gate.gate.add_command(_command)
data.patients.add_command(care.timeline)
data.patients.add_command(care.recall)
