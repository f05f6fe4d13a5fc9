import json
import os
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from anndata import AnnData
from anndata.io import write_elem
from numpy.testing import assert_array_equal

from analytics.reading import read_table
from omop_adapter.errors import InputError


class MakesFolder:
    """Unpickling this leaves a folder behind."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def small_zarr(path, inside="/"):
    adata = AnnData(np.eye(2), obs=pd.DataFrame({"age": [1.0, 2.0]}, index=["a", "b"]))
    write_elem(zarr.open_group(path, mode="w", zarr_format=2), inside, adata)
    return path


@pytest.mark.parametrize("backed", [False, True])
@pytest.mark.parametrize(
    "codecs", [{"compressor": {"id": "pickle"}}, {"compressor": None, "filters": [{"id": "pickle"}]}]
)
def test_a_pickle_in_a_zarr_folder_is_refused_and_never_run(tmp_path, codecs, backed):
    ages = small_zarr(tmp_path / "t.zarr") / "obs/age"
    (ages / ".zarray").write_text(json.dumps(json.loads((ages / ".zarray").read_text()) | codecs))
    (ages / "0").write_bytes(pickle.dumps(MakesFolder(tmp_path / "unpickled")))
    with pytest.raises(InputError, match=r"t\.zarr could not be read.*[Pp]ickl"):
        read_table(tmp_path / "t.zarr", backed=backed)
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("backed", [False, True])
def test_a_pickle_in_an_h5ad_file_is_never_run(tmp_path, backed):
    AnnData(np.eye(2)).write_h5ad(tmp_path / "t.h5ad")
    payload = pickle.dumps(MakesFolder(tmp_path / "unpickled"), protocol=0)
    with h5py.File(tmp_path / "t.h5ad", "a") as file:
        # PyTables would unpickle this attribute, and hickle this data set.
        file.attrs["model"] = np.bytes_(payload)
        file["uns/model"] = np.frombuffer(payload, np.uint8)
        file["uns/model"].attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
    assert read_table(tmp_path / "t.h5ad", backed=backed).uns["model"].tobytes() == payload
    assert not (tmp_path / "unpickled").exists()


def test_the_time_steps_that_ehrapy_adds_to_a_file_are_kept(tmp_path):
    series = np.arange(12.0).reshape(2, 2, 3)
    AnnData(np.eye(2), obsm={"_ed_ondisk_X": series}).write_h5ad(tmp_path / "ehrapy.h5ad")
    with h5py.File(tmp_path / "ehrapy.h5ad", "a") as file:
        write_elem(file, "tem", pd.DataFrame({"interval_step": [0, 1, 2]}, index=list("012")))
    adata = read_table(tmp_path / "ehrapy.h5ad")
    assert_array_equal(adata.obsm["_ed_ondisk_X"], series)
    assert adata.uns["tem"]["interval_step"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("backed", [False, True])
def test_a_zarr_folder_of_ehrapy_has_its_matrix_one_level_down(tmp_path, backed):
    adata = read_table(small_zarr(tmp_path / "ehrapy.zarr", inside="anndata"), backed=backed)
    assert_array_equal(adata.X[:], np.eye(2))
    assert adata.obs["age"].tolist() == [1, 2]
