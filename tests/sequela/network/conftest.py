import shutil

import pytest

import sequela as sq
from benchmarks.sites import STUDY, split


@pytest.fixture(scope="session")
def hospital(tmp_path_factory):
    """A small hospital with strong effects, and a study file beside its leaflets and controls."""
    folder = tmp_path_factory.mktemp("network")
    (folder / "study.toml").write_text(STUDY)
    return sq.simulate(folder, 2400, seed=5, drugs=16, symptoms=8, strength=2.5, notes=0)


@pytest.fixture(scope="session")
def site_files(hospital):
    return split(hospital, (0.6, 0.4))


@pytest.fixture(scope="session")
def sites(hospital, site_files):
    """Two sites that have run the study. Tests only read them."""
    connections = [sq.connect(files.with_suffix(".duckdb")) for files in site_files]
    for site, files in zip(connections, site_files, strict=True):
        site.load(files)
        site.analyze(hospital.folder / "study.toml", out=hospital.folder / "report")
    return connections


@pytest.fixture(scope="session")
def exports(hospital, sites):
    return [
        site.export(hospital.folder / name, name="network", site=name).folder
        for site, name in zip(sites, ("North", "South"), strict=True)
    ]


@pytest.fixture(scope="session")
def pooled(hospital, exports):
    return sq.synthesize(*exports, out=hospital.folder / "synthesis")


@pytest.fixture
def south(exports, tmp_path):
    """A copy of the second export, to change."""
    return shutil.copytree(exports[1], tmp_path / "south")
