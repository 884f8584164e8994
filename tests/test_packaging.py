"""The tests run on an editable install, so only these notice what a wheel would lack."""

import configparser
from pathlib import Path

ROOT = Path(__file__).parents[1]
BENCHMARKS = ROOT / "tools" / "bench"
SETUP = configparser.ConfigParser()
SETUP.read(ROOT / "setup.cfg")


def listed_packages():
    return SETUP["options"]["packages"].split()


def source_files(*patterns):
    """Outside the benchmarks and the training that needs PyTorch, which run from a checkout."""
    tops = [line.split()[-1] for line in SETUP["options"]["package_dir"].strip().splitlines()]
    found = (path for top in tops for each in patterns for path in (ROOT / top).rglob(each))
    training = ("adapters", "encoder", "passages", "turns")
    unpackaged = (BENCHMARKS, *(ROOT / "tools/train" / name for name in training))
    return {path for path in found if not any(map(path.is_relative_to, unpackaged))}


def test_every_package_but_the_benchmarks_is_listed():
    folders = {path.parent.relative_to(ROOT) for path in source_files("*.py")}
    assert set(listed_packages()) == {".".join(("clinicline", *each.parts)) for each in folders}


def test_every_data_file_is_packaged_and_none_of_the_benchmarks():
    patterns = SETUP["options.package_data"]["*"].replace(",", " ").split()
    packaged = set()
    for package in listed_packages():
        folder = ROOT.joinpath(*package.split(".")[1:])
        for pattern in patterns:
            packaged.update(folder.glob(pattern))
    kinds = (
        "*.toml",
        "*.json*",
        "*.csv",
        "*.npz",
        "*.onnx",
        "*.safetensors",
        "*.yml",
        "*.html",
        "*.css",
        "*.js",
        "*.service",
    )
    assert source_files(*kinds) - packaged == set()
    assert [path for path in packaged if path.is_relative_to(BENCHMARKS)] == []
