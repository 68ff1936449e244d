use super::{About, Level, Rule};
use crate::stored::Allowed;
use crate::{Fault, Name, Related, Span};

pub const RULE: Rule = &About {
    name: "invalid-value",
    level: Level::Error,
    text: r#"A constant is written that the column's enum type, CHECK list or NOT NULL refuses. It may be
in the SQL, or be bound to a placeholder. PostgreSQL also refuses to compare an enum with a
constant that it lacks.

## Bad

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id integer, state text CHECK (state IN ('new', 'paid')));
```

`checkout/refund.sql`:
```sql
UPDATE orders SET state = 'refunded' WHERE id = 1;  -- => error invalid-value state
```

## Good

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id integer, state text CHECK (state IN ('new', 'paid', 'refunded')));
```

`checkout/refund.sql`:
```sql
UPDATE orders SET state = 'refunded' WHERE id = 1;  -- => holds state
```
"#,
};

pub fn fault(column: &str, constant: &str, allowed: &Allowed) -> Fault {
    let values = Vec::from_iter(allowed.values.iter().map(Name::as_str));
    Fault {
        rule: RULE,
        message: format!("`{column}` cannot be '{constant}', which {} lacks", allowed.title),
        label: "not an allowed value".to_owned(),
        related: vec![Related::new(allowed.span, "the values are listed here")],
        help: super::offer(constant, &values, "value"),
    }
}

pub fn null(column: &str, defined: Span) -> Fault {
    Fault {
        rule: RULE,
        message: format!("`{column}` cannot be NULL"),
        label: "this is NULL".to_owned(),
        related: vec![Related::new(defined, "this column is NOT NULL")],
        help: Some("give it a value; a default fills only a column that is left out".to_owned()),
    }
}
