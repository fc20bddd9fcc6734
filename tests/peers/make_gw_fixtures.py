"""Writes the tables in tests/gw/fixtures, with LAL, bilby and astropy.

Usage: python tests/peers/make_gw_fixtures.py
"""

from pathlib import Path

import bilby
import lal
import lalsimulation
import numpy as np
import pandas as pd
from astropy.cosmology import Planck15

FOLDER = Path(__file__).parent.parent / "gw" / "fixtures"
TRIGGER = 1187008882.4
# Settings unlike the defaults, so that those cannot be baked in.
DURATION, F_MIN, F_MAX, F_REF = 4, 16, 512, 30

bilby.core.utils.logger.setLevel("ERROR")
bilby.core.utils.random.seed(1)
prior = bilby.gw.prior.BBHPriorDict()
prior["geocent_time"] = bilby.core.prior.Uniform(TRIGGER - 0.01, TRIGGER + 0.01)


def draw(count: int) -> pd.DataFrame:
    table = pd.DataFrame(prior.sample(count))
    table["mass_1"], table["mass_2"] = bilby.gw.conversion.chirp_mass_and_mass_ratio_to_component_masses(
        table.pop("chirp_mass") / 2, table.pop("mass_ratio")
    )
    return table.round(4)


def generator(approximant: str) -> bilby.gw.WaveformGenerator:
    return bilby.gw.WaveformGenerator(
        duration=DURATION,
        sampling_frequency=2 * F_MAX,
        frequency_domain_source_model=bilby.gw.source.lal_binary_black_hole,
        waveform_arguments={
            "waveform_approximant": approximant,
            "reference_frequency": F_REF,
            "minimum_frequency": F_MIN,
        },
    )


def waveforms(approximant: str) -> None:
    table = draw(10)
    if approximant == "IMRPhenomD":
        table[["tilt_1", "tilt_2"]] = np.pi * (table[["tilt_1", "tilt_2"]] > np.pi / 2)
    table.loc[0, ["mass_1", "mass_2"]] = 12.0, 31.0  # The lighter first.
    table.loc[1, "mass_2"] = table.loc[1, "mass_1"]
    table.loc[2, ["a_1", "a_2"]] = 0.0
    for row, source in table.iterrows():
        wave = generator(approximant).frequency_domain_strain(dict(source))
        for frequency in 16, 45, 130, 300:
            for name, values in wave.items():
                table.loc[row, f"{name}_real_{frequency}"] = float(f"{values[frequency * DURATION].real:.7e}")
                table.loc[row, f"{name}_imag_{frequency}"] = float(f"{values[frequency * DURATION].imag:.7e}")
    table.to_csv(FOLDER / f"{approximant}.csv", index=False)


def likelihoods() -> None:
    """The data are the first row's signal without noise, and the PSD is 1e-47 (1 + (50 / f)^4)."""
    table = draw(8)
    table["luminosity_distance"] = 600.0
    table.loc[1:3] = (table.loc[0] + 0.002 * (table.loc[1:3] - table.loc[0])).round(6)
    detectors = bilby.gw.detector.InterferometerList(["H1", "L1", "V1"])
    frequencies = np.arange(1, F_MAX * DURATION + 1) / DURATION
    for detector in detectors:
        detector.minimum_frequency, detector.maximum_frequency = F_MIN, F_MAX
        detector.power_spectral_density = bilby.gw.detector.PowerSpectralDensity(
            frequency_array=frequencies, psd_array=1e-47 * (1 + (50 / frequencies) ** 4)
        )
    detectors.set_strain_data_from_zero_noise(2 * F_MAX, DURATION, TRIGGER - 3)
    model = generator("IMRPhenomPv2")
    detectors.inject_signal(parameters=dict(table.loc[0]), waveform_generator=model, raise_error=False)
    likelihood = bilby.gw.GravitationalWaveTransient(detectors, model)
    table["log_likelihood_ratio"] = [likelihood.log_likelihood_ratio(dict(row)) for _, row in table.iterrows()]
    table.to_csv(FOLDER / "likelihood.csv", index=False)


def responses() -> None:
    rows = []
    for name in "H1", "L1", "V1":
        site = lalsimulation.DetectorPrefixToLALDetector(name)
        # The middle two lie on either side of a leap second.
        for time, (_, sky) in zip([968654557.9, 1167264010.0, 1167264025.0, 1400000000.5], draw(4).iterrows()):
            gps = lal.LIGOTimeGPS(time)
            sidereal = lal.GreenwichMeanSiderealTime(gps)
            plus, cross = lal.ComputeDetAMResponse(site.response, sky.ra, sky.dec, sky.psi, sidereal)
            delay = lal.TimeDelayFromEarthCenter(site.location, sky.ra, sky.dec, gps)
            rows.append([name, time, sky.ra, sky.dec, sky.psi, plus, cross, delay])
    columns = ["detector", "geocent_time", "ra", "dec", "psi", "f_plus", "f_cross", "time_delay"]
    pd.DataFrame(rows, columns=columns).to_csv(FOLDER / "antenna.csv", index=False)


def distances() -> None:
    table = pd.DataFrame({"redshift": [0.07, 0.1, 0.4, 0.9, 1.3]})  # Below these, bilby's own table is coarse.
    table["distance"] = Planck15.luminosity_distance(table.redshift.to_numpy()).value
    for kind in bilby.gw.prior.UniformSourceFrame, bilby.gw.prior.UniformComovingVolume:
        table[kind.__name__] = kind(100, 10000, name="luminosity_distance").prob(table.distance.to_numpy())
    table["mass_ratio"] = [0.13, 0.2, 0.5, 0.8, 0.99]
    ratio_prior = bilby.gw.prior.UniformInComponentsMassRatio(0.125, 1)
    table["UniformInComponentsMassRatio"] = ratio_prior.prob(table.mass_ratio.to_numpy())
    table.to_csv(FOLDER / "priors.csv", index=False)


waveforms("IMRPhenomD")
waveforms("IMRPhenomPv2")
likelihoods()
responses()
distances()
