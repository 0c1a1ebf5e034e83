"""The source as users get it."""

import shutil

import pytest

from harness import checked, checkout, need, run


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The URL of a repository with what "git add --all" would commit here."""
    need("git")
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard",
                  cwd=checkout.SOURCE)
    if listing.returncode or "configure.ac" not in listing.stdout:
        pytest.skip("the source is not a git checkout")
    copy = tmp_path_factory.mktemp("repository")
    for name in listing.stdout.split("\0"):
        if (checkout.SOURCE / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(checkout.SOURCE / name, copy / name)
    checked("sh", "-ec", "git init; git add --all; git -c user.name=test -c user.email= "
            "-c commit.gpgsign=false commit --no-verify -m test", cwd=copy)
    return copy.as_uri()
