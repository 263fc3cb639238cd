"""Labelled tables that come with scikit-learn, for pages that must work with no data folder."""

import pandas as pd
lazy from sklearn.datasets import load_breast_cancer

BREAST_CANCER = (
    "Measurements of cell nuclei in breast biopsies, with their diagnoses: Wolberg, Street and Mangasarian 1995 "
    "(CC BY 4.0), as scikit-learn ships them."
)


def breast_cancer() -> pd.DataFrame:
    """`label` and 30 columns, in a fixed random order."""
    found = load_breast_cancer(as_frame=True)
    table = found.data.assign(label=found.target_names[found.target])
    return table[["label", *found.data]].sample(frac=1, random_state=0).reset_index(drop=True)
