"""interchange.py ORRERY: opens Orrery's files in NumPy, pandas, safetensors, h5py and bilby, and theirs in Orrery.

PyTorch's networks go through the library, so tests/ml/nn_test.cpp checks them, on files from make_io_fixtures.py.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import bilby
import h5py
import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy

PROGRAM = Path(sys.argv[1]).resolve()
TRIGGER = 1126259462.391
SEGMENT = f"--trigger {TRIGGER} --duration 4 --post-trigger 1 --f-max 256"


def orrery(line: str) -> Any:
    done = subprocess.run([PROGRAM, *line.split(), "--json"], capture_output=True, text=True)
    assert done.returncode == 0, f"{line}: {done.stderr}"
    return json.loads(done.stdout)


def check_tables() -> None:
    frame = pd.DataFrame({"name": ['a, "b"', "two\nlines"], "e": [0.1, 1 / 3], "mu": [0.3, 0.2], "a": [3.5, 2.25]})
    frame.to_csv("indexed.csv")
    frame.to_csv("european.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    frame.to_csv("tabs.csv", sep="\t", index=False, lineterminator="\r\n")
    np.savetxt("numpy.csv", frame[["e", "mu", "a"]], header="e mu a")
    answers = []
    for name in ("indexed", "european", "tabs", "numpy"):
        orrery(f"circumbinary predict --input {name}.csv --out out.csv")
        ours = pd.read_csv("out.csv")
        shared = [column for column in frame if name != "numpy" or column != "name"]
        pd.testing.assert_frame_equal(ours[shared], frame[shared], check_exact=True)
        answers.append(ours["probability"].tolist())
    assert np.genfromtxt("out.csv", delimiter=",", names=True)["probability"].tolist() == answers[0]
    assert all(answer == answers[0] for answer in answers)


def check_models() -> None:
    """A model survives being saved again by safetensors, and a change to a weight has the effect that it should."""
    orrery("circumbinary train --draws 500 --periods 200 --epochs 5 --recipe paper --out model.safetensors")
    with safetensors.safe_open("model.safetensors", "numpy") as file:
        metadata = file.metadata()
    tensors = safetensors.numpy.load_file("model.safetensors")
    assert metadata["orrery.format"] == "1" and tensors["network.layers.0.weight"].shape == (4, 48)

    def logit(tensors: dict[str, Any], metadata: dict[str, str]) -> float:
        safetensors.numpy.save_file(tensors, "theirs.safetensors", metadata)
        probability = orrery("circumbinary predict -a 2.9 -e 0.2 -m 0.3 --model theirs.safetensors")["probability"]
        return float(np.log(probability / (1 - probability)))

    before = logit(tensors, metadata)
    last = max(name for name in tensors if name.startswith("network.") and name.endswith(".bias"))
    del metadata["orrery.checksum"]
    assert abs(logit(tensors | {last: tensors[last] + 1}, metadata) - before - 1) < 1e-5


def check_strain() -> None:
    """Each form of one series gives the same likelihood."""
    with h5py.File(next(Path("event").glob("H-*.hdf5"))) as file:
        strain, attributes = file["strain/Strain"][()], dict(file["strain/Strain"].attrs)
        assert file["meta/Detector"][()] == b"H1" and attributes["Npoints"] == len(strain)
    times = attributes["Xstart"] + attributes["Xspacing"] * np.arange(len(strain))
    with h5py.File("theirs.hdf5", "w") as file:
        file.create_dataset("strain/Strain", data=strain, dtype=">f8", compression="gzip", shuffle=True)
        file["strain/Strain"].attrs.update(Xstart=times[0], Xspacing=attributes["Xspacing"])
    columns = np.column_stack([times, strain])
    np.save("rows.npy", columns)
    np.save("fortran.npy", np.asfortranarray(columns))
    np.save("transposed.npy", columns.T)
    np.savetxt("text.txt", columns)

    def likelihood(path: str | Path) -> float:
        data = f"--strain H1={path} --psd H1=event/PSD_H1.txt {SEGMENT}"
        orrery(f"gw likelihood {data} --input event/injection.csv --out out.csv")
        return float(pd.read_csv("out.csv")["log_likelihood_ratio"][0])

    expected = likelihood(next(Path("event").glob("H-*.hdf5")))
    for path in ("theirs.hdf5", "rows.npy", "fortran.npy", "transposed.npy", "text.txt"):
        assert abs(likelihood(path) - expected) < 1e-6, path

    orrery("gw waveform --input event/injection.csv --out waves.npy")
    waves = np.load("waves.npy")
    assert waves.shape == (1, 8033, 4) and 1e-24 < np.abs(waves).max() < 1e-20


def check_posteriors(data: str) -> None:
    psd = bilby.gw.detector.PowerSpectralDensity(psd_file="./event/PSD_H1.txt")
    assert 1e-48 < psd.power_spectral_density_interpolated(100) < 1e-46

    orrery(f"gw sample {data} {SEGMENT} --prior theirs.prior --samples 2000 --out run")
    result = bilby.core.result.read_in_result("run/bilby_result.json")
    table = pd.read_csv("run/posterior.csv")
    assert result.posterior["chirp_mass"].tolist() == table["chirp_mass"].tolist()
    assert result.log_bayes_factor == json.loads(Path("run/results.json").read_text())["log_bayes_factor"]
    assert result.priors["chirp_mass"].maximum == 50 and Path(result.outdir).samefile("run")

    result.save_to_file(filename="theirs.json", outdir=".", extension="json")
    result.save_posterior_samples(filename="theirs.dat", outdir=".")
    for path in ("theirs.json", "theirs.dat"):
        assert orrery(f"gw compare {path} run")["largest_divergence"] < 1e-6, path


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    bilby.core.utils.logger.setLevel("ERROR")
    priors = bilby.gw.prior.BBHPriorDict()
    priors["chirp_mass"] = bilby.gw.prior.UniformInComponentsChirpMass(25, 50, name="chirp_mass")
    priors["geocent_time"] = bilby.core.prior.Uniform(TRIGGER - 0.1, TRIGGER + 0.1, name="geocent_time")
    priors.to_file(".", "theirs")
    event = orrery(f"gw inject --prior theirs.prior --snr 16 --set geocent_time={TRIGGER} --out event")
    check_tables()
    check_models()
    check_strain()
    check_posteriors(event["data_options"].split("--trigger")[0])
print("Every file opened, both ways.")
