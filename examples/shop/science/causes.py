"""Counts why orders are cancelled."""

import pandas as pd


def commonest(engine) -> pd.Series:
    cancellations = pd.read_sql("SELECT * FROM analytics.cancellations", engine)
    return cancellations["cause"].value_counts()
