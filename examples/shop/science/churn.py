"""Scores each customer's risk of leaving, for the loyalty team."""

import pandas as pd


def score(engine) -> None:
    customers = pd.read_sql("SELECT * FROM analytics.customer_value", engine)
    idle_days = (pd.Timestamp.now(tz="UTC") - customers["last_order_at"]).dt.days
    customers["risk"] = (idle_days / 365 + customers["returned_orders"] / 10).clip(upper=1)
    customers[["customer_id", "risk"]].to_sql("churn_risk", engine, schema="reporting", if_exists="replace", index=False)
