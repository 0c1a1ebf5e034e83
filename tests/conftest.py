"""Fixtures for every folder of tests. The parts are in harness/."""

import re

import pytest

from harness import Host, Mib, checkout
from harness.host import MODE, MODES

# These run both through snmpd and with listen. SNMP_MODE=listen runs every test with listen.
IN_BOTH_MODES = re.compile("|".join([
    "test_all_that_is_declared_is_served", "test_every_kind_arrives_by_every_protocol",
    "walks_agree", "test_v1_sees_all", "getbulk_agree", "test_getnext_from_any_oid",
    "test_a_hole_and_an_unknown", "test_the_agent_can_be_restarted_while_a_read_hangs",
    "test_trap_receivers.py::test_snmptrapd", "test_series_equal_a_walk",
]))
# These are about snmpd, write the agent's whole settings file themselves, or have no log, from
# which the harness learns that the agent listens.
ONLY_WITH_SNMPD = re.compile("|".join([
    "test_ctl_doctor.py", "TestWhileSnmpdIsAway", "test_test_trap_goes", "test_set_is_refused",
    "late_snmpd", "test_agentx_takes", "test_a_second_instance",
    "test_an_empty_file_gives_the_defaults", "test_a_file_as_people_type_it",
    "test_a_log_on_a_full_disk",
]))
# These take minutes, so they start first.
LONGEST = re.compile(r"test_(debian|source|zabbix|kernel|soak)\.py")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not LONGEST.search(item.nodeid))


def pytest_generate_tests(metafunc):
    if ("mode" in metafunc.fixturenames and MODE == "agentx" and
            IN_BOTH_MODES.search(metafunc.definition.nodeid)):
        metafunc.parametrize("mode", MODES)


@pytest.fixture
def mode(request):
    if MODE != "agentx" and ONLY_WITH_SNMPD.search(request.node.nodeid):
        pytest.skip("this test needs snmpd, and with listen there is none")
    return MODE


@pytest.fixture(scope="session")
def mib():
    """Every module of the build, parsed."""
    return Mib(checkout.BUILD / "mibs")


@pytest.fixture
def host(mib, mode):
    """A sysfs tree, an snmptrapd, an snmpd and an agent, none of them started yet."""
    with Host(mib, mode) as new:
        new.keep_tree_in_memory()
        yield new


@pytest.fixture(scope="session")
def shared():
    """The folder of captured hosts and fabrics, which is no part of the project."""
    if not checkout.SHARED.is_dir():
        pytest.skip(f"{checkout.SHARED} is absent; set RDMA_SNMP_SHARED to the captures' folder")
    return checkout.SHARED
