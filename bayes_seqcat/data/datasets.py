"""Where each public data set is published, and how it is fetched and tidied."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_seqcat.data.formats import r_objects
from bayes_seqcat.errors import InputError, choices

CACHE_VARIABLE = "SEQCAT_DATA"
GITHUB = "https://raw.githubusercontent.com"
HMMR = f"{GITHUB}/cran/hmmr/77ecf8a0019d1bdf02a5bf1349ed4b6c390be66e/data"
GPL = "Licence: GPL (>= 2)."


@dataclass(frozen=True)
class Source:
    """A published file, and how it becomes a tidy table."""

    url: str
    sha256: str
    credit: str
    tidy: Callable[[Path], pd.DataFrame]


def _r_table(path: Path, name: str | None = None) -> pd.DataFrame:
    return r_objects(path)[name or path.stem].rename(columns=str).reset_index(drop=True)


def _numbered(lengths: Any, name: str) -> pd.DataFrame:
    frame = pd.DataFrame({name: np.repeat(np.arange(len(lengths)) + 1, np.array(lengths, int))})
    return frame.assign(trial=frame.groupby(name).cumcount() + 1)


def _discrimination(path: Path) -> pd.DataFrame:
    only_lengths = {"data.frame": lambda _, attributes: attributes["ntimes"]}
    lengths = r_objects(path, constructor_dict=only_lengths)[path.stem]
    return _numbered(lengths, "id").assign(correct=(_r_table(path)["acc"] == "correct").astype(int))


def _speed(path: Path) -> pd.DataFrame:
    raw = _r_table(path)
    # The file does not hold its series' lengths; the package's manual gives them.
    return _numbered([168, 134, 137], "series").assign(
        log_rt=raw["rt"],
        correct=(raw["corr"] == "cor").astype(int),
        Pacc=raw["Pacc"],
        prev=raw["prev"],
    )


def _rehder(path: Path) -> pd.DataFrame:
    raw = _r_table(path)
    trials = raw[raw["DV"] == "resp_rt"].rename(columns={"value": "rt_ms"})
    columns = ["s", "type", "block", "trial", "logstim", "logcat", "correct", "rt_ms"]
    return trials[columns].reset_index(drop=True)


def _pratte(path: Path, task: int) -> pd.DataFrame:
    names = [
        "task",
        "participant",
        "block",
        "trial",
        "target",
        "distractor",
        "condition",
        "response",
        "correct",
        "rt",
    ]
    raw = pd.read_csv(path, sep=r"\s+", names=names, usecols=range(len(names)))
    raw = raw[raw["task"] == task].reset_index(drop=True)
    return raw[
        ["participant", "block", "trial", "target", "distractor", "response", "correct"]
    ].assign(
        block=raw["block"] + 1,
        trial=raw["trial"] + 1,
        congruency=raw["condition"].map({0: "incongruent", 1: "congruent", 2: "neutral"}),
        rt_ms=(1000 * raw["rt"]).round(1),
    )


def _barth(path: Path) -> pd.DataFrame:
    raw = _r_table(path, "Acquisition")
    groups = {"psoc": "pure_soc", "fsoc": "mixed_soc", "rand": "random"}
    types = {"regular": "T", "irregular": "C"}
    return pd.DataFrame(
        {
            "participant": raw["id"],
            "group": raw["Material"].astype(str).map(groups),
            "block": raw["Block number"],
            "trial": raw["Trial.Nr"],
            "location": raw["P"],
            "response": raw["R"],
            "type": raw["SOC transition status"].astype(object).map(types),
            "correct": raw["korrekt"],
            "rt_ms": raw["Reaktionszeit"],
        }
    )


def _pratte_source(task: int, name: str) -> Source:
    return Source(
        f"{GITHUB}/PerceptionCognitionLab/data0/3ae53d2f844b68fb26778abdd7c0cf9b60badd22"
        "/contexteffects/StroopSimonAPP2010/allsi2.dat",
        "78bc530fa31dbcada5aa6806de63968c005db264c30ab34b99f8b6f6e4ee1c01",
        f"Pratte et al. (2010), Experiment 1, {name} task. Released for unrestricted public use.",
        lambda path: _pratte(path, task),
    )


SOURCES = {
    "dccs": Source(
        f"{HMMR}/dccslong.rda",
        "885b2ba0a0b42b954e22956349a4aec479bef25444ba1f18e0fce1275009147d",
        f"van Bers et al. (2011), from the R package hmmr. {GPL}",
        _r_table,
    ),
    "discrimination": Source(
        f"{HMMR}/discrimination.rda",
        "79a89421b068daaad5d323d22eaa298ce699b2313830b76cf435be16012cac0d",
        f"Raijmakers, Dolan and Molenaar (2001), from the R package hmmr. {GPL}",
        _discrimination,
    ),
    "balance8": Source(
        f"{HMMR}/balance8.rda",
        "dc8cd43e200240558db10495934b08aac5f27d5b700bc61b09c3c9ff3b1aa09b",
        f"Collected by Jansen; from the R package hmmr, by Visser and Speekenbrink. {GPL}",
        _r_table,
    ),
    "speed": Source(
        f"{GITHUB}/cran/depmixS4/ac7784c35e8708878f2369ecfd8f2153373ffbac/data/speed.rda",
        "1fc9b9ad59471e85390e058b0619b03aed64193611104fa27ab2b372156ad6fd",
        f"Dutilh et al. (2011), from the R package depmixS4. {GPL}",
        _speed,
    ),
    "rehder2005": Source(
        f"{GITHUB}/ajwills72/sixproblems/3b850a8d7989ef6805dcfaf62e15449a1dd4a3ea"
        "/data/rehder05tld.rda",
        "cf7a6cceecaa411d6dbf7597d909db39fa57c9d67fa69fa55180abbada1530dd",
        f"Rehder and Hoffman (2005), from the R package sixproblems. {GPL}",
        _rehder,
    ),
    "pratte2010-simon": _pratte_source(0, "Simon"),
    "pratte2010-stroop": _pratte_source(1, "Stroop"),
    "barth2019-exp3": Source(
        f"{GITHUB}/methexp/pdl2/f9303380d07f614add3b9e4be715c397a0cc01c8/data/pdl10.RData",
        "a1d846df58cee10d912bc38879deff1cec49c6243932ae791c86b5b6ba6fd8d8",
        "Barth, Stahl and Haider (2019), Experiment 3, from methexp/pdl2. No licence is stated.",
        _barth,
    ),
}


def credits() -> dict[str, str]:
    """Give the name of each data set, with its citation and licence."""
    return {name: source.credit for name, source in SOURCES.items()}


def load(name: str) -> pd.DataFrame:
    """Load a public data set, downloading it the first time.

    Files are kept in the folder that the environment variable ``SEQCAT_DATA`` names, or else in
    the user's cache. The citation and licence are in ``frame.attrs["credit"]``.
    """
    if name not in SOURCES:
        raise InputError(f'There is no data set "{name}". {choices(name, SOURCES)}')
    source = SOURCES[name]
    frame = source.tidy(_fetch(source))
    frame.attrs["credit"] = source.credit
    return frame


def _fetch(source: Source) -> Path:
    import pooch

    address, file = source.url.rsplit("/", 1)
    registry = {file: f"sha256:{source.sha256}"}
    cache = pooch.create(
        pooch.os_cache("bayes_seqcat"), address, registry=registry, env=CACHE_VARIABLE
    )
    try:
        return Path(cache.fetch(file))
    except (OSError, ValueError) as error:
        cause = (
            "its checksum is wrong"
            if isinstance(error, ValueError)
            else "it cannot be reached or saved"
        )
        raise InputError(
            f"{file} could not be downloaded: {cause}.\nGet it from {source.url}\n"
            f"and put it in {cache.abspath}, or set {CACHE_VARIABLE} to a folder that holds it."
        ) from None
