import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace

import pytest

from mainspring.stores import InProcessRunStore
from mainspring.testing import RunStoreContract


def test_a_store_that_loses_a_field_is_told_which():
    class Forgetful(InProcessRunStore):
        async def save(self, state):
            await super().save(replace(state, info=replace(state.info, notes={})))

    class Contract(RunStoreContract):
        def open_store(self):
            return nullcontext(Forgetful())

    with pytest.raises(AssertionError, match=r"info\.notes is \[\], and should be \['step'\]"):
        Contract().test_options_claims_and_the_latest_notes_come_back()


def test_the_contracts_need_no_pytest():
    code = "import sys; sys.modules['pytest'] = None; from mainspring.testing import *"
    subprocess.run([sys.executable, "-c", code], check=True)
