"""Our declarations of NVML against NVIDIA's own files, which are no part of the project."""

import os
from pathlib import Path

import pytest

from harness import checked, checkout, wait_equal

ROOTS = [os.environ.get("NVML_ROOT"), os.environ.get("CONDA_PREFIX"), "/usr/local/cuda", "/usr"]


def find(path):
    for root in map(Path, filter(None, ROOTS)):
        for found in *root.glob(path), *root.glob(f"targets/*/{path}"):
            return found
    pytest.skip(f"NVIDIA's {Path(path).name} is absent; set NVML_ROOT to a CUDA toolkit, "
                "or to an environment with conda-forge's cuda-nvml-dev")


def test_declarations_agree_with_the_header():
    checked("cc", "-std=c11", "-fsyntax-only", "-xc", "-isystem", find("include/nvml.h").parent,
            f"-I{checkout.SOURCE}/src", checkout.SOURCE / "tests/gpu/header_check.h")


def test_link_stub_has_our_symbols(host):
    """NVIDIA's stub exports all that the library does, and answers that there is no driver."""
    host.start("mlx4", gpu="on", gpu_library=find("lib/stubs/libnvidia-ml.so"))
    wait_equal(lambda: host.get("rdmaGpuStatus"), "noDriver")
