use super::{About, Level, Rule};
use crate::{Fault, Related, SeamId, Span};

pub const RULE: Rule = &About {
    name: "task-signature",
    level: Level::Error,
    text: r#"A task is sent arguments that its function cannot take, or lacks one that it needs. The sender does
not find out: the worker does.

## Bad

`billing/tasks.py`:
```python
from celery import shared_task

@shared_task
def charge(order_id, cents):
    print(order_id, cents)

def pay(order_id):
    charge.delay(order_id, amount=5)  # => error task-signature amount; error task-signature cents
```

## Good

`billing/tasks.py`:
```python
from celery import shared_task

@shared_task
def charge(order_id, cents):
    print(order_id, cents)

def pay(order_id):
    charge.delay(order_id, cents=5)  # => holds cents
```
"#,
};

/// `wrong` says what is the matter, after the task's name.
pub fn fault(seam: &SeamId, wrong: &str, defined: Span, parameters: &[&str]) -> Fault {
    Fault {
        rule: RULE,
        message: format!("`{seam}` {wrong}"),
        label: "sent here".to_owned(),
        related: vec![Related::new(defined, "the task is defined here")],
        help: Some(format!("it takes ({})", parameters.join(", "))),
    }
}
