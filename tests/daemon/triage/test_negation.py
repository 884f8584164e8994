from typing import get_args

from clinicline.daemon.triage.negation import Cue
from clinicline.daemon.triage.schema import ScopeCues


def test_the_cue_type_names_exactly_the_keys_of_the_scope_table():
    assert set(get_args(Cue)) == {*ScopeCues.model_fields, "subject"}
