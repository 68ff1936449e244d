from datetime import datetime

from airflow import DAG
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

with DAG("revenue", schedule="@daily", start_date=datetime(2025, 1, 1)):
    clear = SQLExecuteQueryOperator(
        task_id="clear",
        conn_id="shop",
        sql="DELETE FROM reporting.daily_revenue WHERE day = '{{ ds }}'",
    )
    fill = SQLExecuteQueryOperator(task_id="fill", conn_id="shop", sql="sql/daily_revenue.sql")
    clear >> fill
