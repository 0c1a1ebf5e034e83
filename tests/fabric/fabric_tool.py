"""Runs rdma-fabric."""

import json

from harness import checkout, run

PROGRAM = checkout.BUILD / "rdma-fabric"
FIXTURES = checkout.SOURCE / "fixtures" / "fabric"
HEALTHY = FIXTURES / "16-hosts"
TOPOLOGY, ROUTES = HEALTHY / "ibnetdiscover.txt", HEALTHY / "opensm-lfts.dump"
STALE = FIXTURES / "16-hosts-stale-routes" / "ibnetdiscover.txt"
FIGURES = "outcomes", "worst", "link_histogram", "stage_histogram", "fair_share"


def fabric(*options, topology=TOPOLOGY, routes=ROUTES):
    done = run(PROGRAM, "--topology", topology, *(["--routes", routes] if routes else []), *options)
    assert done.returncode in (0, 1, 2) and (done.returncode == 2) == bool(done.stderr), done
    return done


def parse(done):
    """The report of a run with --json, whose exit status must agree with it."""
    assert done.returncode != 2, done.stderr
    result = json.loads(done.stdout)
    outcomes = set(result["outcomes"]) if "outcomes" in result else {result["outcome"]}
    assert done.returncode == bool(outcomes - {"ok", "detour", "no_data"})
    return result


def report(*options, **files):
    return parse(fabric("--json", *options, **files))


def figures(result):
    return {key: result[key] for key in FIGURES if key in result}


def refusal(*options, **files):
    done = fabric(*options, **files)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done
    return done.stderr


def write(path, text):
    path.write_bytes(text.encode(errors="surrogateescape"))
    return path
