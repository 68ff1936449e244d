use super::{About, Level, Rule};
use crate::{Fault, Related, Span};

pub const RULE: Rule = &About {
    name: "missing-writer",
    level: Level::Error,
    text: r#"A reader names a task that its DAG does not have, or an XCom that the task never pushes. Airflow
gives it `None`. A task in a group has the group's id in front of its own.

## Bad

`dags/sales.py`:
```python
from airflow import DAG
from airflow.operators.python import PythonOperator

def extract(ti):
    ti.xcom_push(key="rows", value=120)

def load(ti):
    print(ti.xcom_pull(task_ids="extract", key="count"))  # => error missing-writer count

with DAG("sales"):
    PythonOperator(task_id="extract", python_callable=extract)
    PythonOperator(task_id="load", python_callable=load)
```

## Good

`dags/sales.py`:
```python
from airflow import DAG
from airflow.operators.python import PythonOperator

def extract(ti):
    ti.xcom_push(key="rows", value=120)

def load(ti):
    print(ti.xcom_pull(task_ids="extract", key="rows"))  # => holds rows

with DAG("sales"):
    PythonOperator(task_id="extract", python_callable=extract)
    PythonOperator(task_id="load", python_callable=load)
```
"#,
};

pub fn task(dag: &str, task: &str, tasks: &[&str]) -> Fault {
    let in_group = tasks.iter().find(|known| known.ends_with(&format!(".{task}")));
    Fault {
        rule: RULE,
        message: format!("the DAG `{dag}` has no task `{task}`"),
        label: "pulled here".to_owned(),
        related: Vec::new(),
        help: in_group
            .map(|id| format!("in its group, the task is called `{id}`"))
            .or_else(|| super::offer(task, tasks, "task")),
    }
}

pub fn key(task: &str, key: &str, defined: Span, keys: &[&str]) -> Fault {
    Fault {
        rule: RULE,
        message: format!("the task `{task}` pushes no XCom `{key}`"),
        label: "pulled here".to_owned(),
        related: vec![Related::new(defined, "the task is defined here")],
        help: super::offer(key, keys, "key"),
    }
}
