"""The real data that ships with the package. `data/README.md` has the sources in full."""

from importlib.resources import files

import pandas as pd

CREDITS = {
    "longley": "Longley (1967), via statsmodels. Public domain.",
    "co2": "Keeling and Whorf (2004), Scripps Institution of Oceanography, via statsmodels; "
    "weekly values averaged by month. Public domain.",
    "nile": "Cobb (1978), via statsmodels. Public domain.",
    "iris": "Measured by Edgar Anderson and published by Fisher (1936), via scikit-learn "
    "(BSD 3-clause).",
    "schools": "Rubin (1981): eight published estimates and their standard errors.",
    "grunfeld": "Yehuda Grunfeld, as restored by Kleiber and Zeileis, via statsmodels. Public "
    "domain.",
    "macro": "Federal Reserve Bank of St. Louis (FRED, 2009), compiled by Skipper Seabold for "
    "statsmodels. Public domain.",
    "coal": "Jarrett (1979), counted by year as in PyMC's examples.",
}


def load(name: str) -> pd.DataFrame:
    if name not in CREDITS:
        raise ValueError(f"there is no data set {name!r}; choose from {', '.join(CREDITS)}")
    with (files(__package__) / "data" / f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)
