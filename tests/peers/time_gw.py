"""Times Orrery's waveform and likelihoods against LAL and bilby, on one thread, with GW150914's data.

Usage: python tests/peers/time_gw.py DATA [--orrery build/apps/orrery] [--rounds 3]

DATA holds the 32 s strain files, PSD_H1.txt, PSD_L1.txt, GW150914_posterior.csv and IMRPhenomPv2_params.csv.
The waveform is timed on the last table's draws from the prior, and the likelihoods on the posterior's samples.
Each figure is the best of the rounds, and leaves out start-up and files.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bilby
import h5py
import lal
import lalsimulation
import numpy as np
import pandas as pd
from page_tables import report_pair

TRIGGER = 1126259462.391
FIRST_SAMPLE = 42561
Row = dict[str, float]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--orrery", default="build/apps/orrery")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--write", type=Path, help="a page with a table for the results")
options = parser.parse_args()
bilby.core.utils.logger.setLevel("ERROR")
strains = {name: options.data / f"{name[0]}-{name}_LOSC_4_V2-1126259446-32.hdf5" for name in ("H1", "L1")}


def time_peer(call: Callable[[Row], Any], table: pd.DataFrame) -> float:
    rows = table.head(200).to_dict("records")
    start = time.perf_counter()
    for row in rows:
        call(row)
    return (time.perf_counter() - start) / len(rows)


def run_orrery(table: pd.DataFrame, *arguments: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(f"{folder}/in.csv", index=False)
        files = ["--input", f"{folder}/in.csv", "--out", f"{folder}/out"]
        return json.loads(subprocess.check_output([options.orrery, "gw", *arguments, *files, "--threads=1", "--json"]))


def lal_waveform(row: Row) -> Any:
    masses = row["mass_1"] * lal.MSUN_SI, row["mass_2"] * lal.MSUN_SI
    spins = [row[f"spin_{body}{axis}"] for body in "12" for axis in "xyz"]
    view = row["luminosity_distance"] * 1e6 * lal.PC_SI, row["iota"], row["phase"], 0, 0, 0
    grid = 0.125, 20, 1024, 20
    return lalsimulation.SimInspiralChooseFDWaveform(*masses, *spins, *view, *grid, None, lalsimulation.IMRPhenomPv2)


def bilby_likelihoods(best: Row) -> tuple[Any, Any]:
    detectors = bilby.gw.detector.InterferometerList(list(strains))
    for detector in detectors:
        with h5py.File(strains[detector.name]) as file:
            samples = file["strain/Strain"][FIRST_SAMPLE : FIRST_SAMPLE + 32768]
        detector.strain_data.roll_off = 0.4
        detector.strain_data.set_from_time_domain_strain(samples, 4096, 8, 1126259446 + FIRST_SAMPLE / 4096)
        detector.minimum_frequency, detector.maximum_frequency = 20, 1024
        psd = str(options.data / f"PSD_{detector.name}.txt")
        detector.power_spectral_density = bilby.gw.detector.PowerSpectralDensity(psd_file=psd)

    def generator(model: Any) -> Any:
        settings = {"waveform_approximant": "IMRPhenomPv2", "reference_frequency": 20, "minimum_frequency": 20}
        return bilby.gw.WaveformGenerator(8, 4096, frequency_domain_source_model=model, waveform_arguments=settings)

    exact = bilby.gw.GravitationalWaveTransient(detectors, generator(bilby.gw.source.lal_binary_black_hole))
    binned = bilby.gw.likelihood.RelativeBinningGravitationalWaveTransient(
        detectors, generator(bilby.gw.source.lal_binary_black_hole_relative_binning), fiducial_parameters=best
    )
    return exact, binned


draws = pd.read_csv(options.data / "IMRPhenomPv2_params.csv").query("case == 'prior'")
samples = pd.read_csv(options.data / "GW150914_posterior.csv")
loudest = samples.pop("log_likelihood_ratio").idxmax()
exact, binned = bilby_likelihoods(dict(samples.loc[loudest]))
data = [f"--trigger={TRIGGER}"]
for name, path in strains.items():
    data += [f"--strain={name}={path}", f"--psd={name}={options.data}/PSD_{name}.txt"]

rounds = []
for _ in range(options.rounds):
    waves = run_orrery(pd.concat([draws] * 5), "waveform")
    values = run_orrery(samples, "likelihood", "--heterodyned", *data)
    rounds.append(
        [
            [waves["compute_seconds"] / waves["rows"], time_peer(lal_waveform, draws)],
            [values["compute_seconds"] / len(samples), time_peer(exact.log_likelihood_ratio, samples)],
            [values["heterodyned_seconds"] / len(samples), time_peer(binned.log_likelihood_ratio, samples)],
        ]
    )
print(f"Orrery has {values['heterodyne_nodes']} nodes, and bilby {binned.number_of_bins} bins")
tasks = ["An IMRPhenomPv2 waveform; LAL", "An exact likelihood; bilby", "A heterodyned likelihood; bilby"]
for task, (ours, theirs) in zip(tasks, np.min(rounds, axis=0)):
    report_pair(options.write, task, ours, theirs)
