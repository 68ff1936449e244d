use super::{About, Level, Rule};
use crate::{Columns, Fault, Related, counted};

pub const RULE: Rule = &About {
    name: "arity-mismatch",
    level: Level::Error,
    text: r#"A row is unpacked, indexed, inserted or combined by a set operator with a number of columns that
Python or the engine refuses. Most often a `*` has grown, because a table gained a column.

## Bad

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigint, amount integer);
ALTER TABLE orders ADD currency text;
```

`reports/orders.py`:
```python
def show(conn):
    for key, amount in conn.execute("SELECT * FROM orders"):  # => error arity-mismatch
        print(key, amount)
```

## Good

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigint, amount integer);
ALTER TABLE orders ADD currency text;
```

`reports/orders.py`:
```python
def show(conn):
    for key, amount in conn.execute("SELECT id, amount FROM orders"):  # => holds amount
        print(key, amount)
```
"#,
};

fn fault(message: String, label: String, sides: &[&Columns]) -> Fault {
    let side =
        |columns: &&Columns| Related::new(columns.span, format!("this has {}", counted(columns.list.len(), "column")));
    let names: Vec<&str> =
        sides.iter().take(1).flat_map(|side| &side.list).map(|column| column.name.as_str()).collect();
    Fault {
        rule: RULE,
        message,
        label,
        related: sides.iter().map(side).collect(),
        help: super::offer("", &names, "column"),
    }
}

pub fn unpacking(row: &Columns, targets: usize, rest: bool) -> Fault {
    let wanted = format!("{}{}", if rest { "at least " } else { "" }, counted(targets, "name"));
    let message = format!("a row of {} is unpacked into {wanted}", counted(row.list.len(), "column"));
    fault(message, wanted, &[row])
}

pub fn index(row: &Columns, index: i64) -> Fault {
    let message = format!("a row of {} has no index {index}", counted(row.list.len(), "column"));
    fault(message, "out of range".to_owned(), &[row])
}

/// `target` is the table, where the INSERT has no list of columns.
pub fn insert(columns: usize, values: usize, target: Option<&Columns>) -> Fault {
    let message = format!("INSERT gives {} for {}", counted(values, "value"), counted(columns, "column"));
    fault(message, format!("too {} values", if values > columns { "many" } else { "few" }), target.as_slice())
}

pub fn set_operation(left: &Columns, right: &Columns) -> Fault {
    let message = format!("the two sides have {} and {} columns", left.list.len(), right.list.len());
    fault(message, "both sides need the same number".to_owned(), &[left, right])
}
