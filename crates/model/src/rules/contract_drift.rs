use super::{About, Level, Rule};
use crate::{Fault, Related, SeamId, contract::Drift};

pub const RULE: Rule = &About {
    name: "contract-drift",
    level: Level::Error,
    text: r#"A writer disagrees with its seam's declared contract: a field is missing, is forbidden, or has a type that does
not fit. `seams.toml`, an OpenAPI document or a schema beside a table's query may declare one.

## Bad

`seams.toml`:
```toml
[seams."topic:orders"]
contract = "order.json"
```

`order.json`:
```json
{"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
```

`shop/events.py`:
```python
import json
from kafka import KafkaProducer

KafkaProducer().send("orders", json.dumps({"key": 1}))  # => error contract-drift id
```

## Good

`seams.toml`:
```toml
[seams."topic:orders"]
contract = "order.json"
```

`order.json`:
```json
{"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
```

`shop/events.py`:
```python
import json
from kafka import KafkaProducer

KafkaProducer().send("orders", json.dumps({"id": 1}))
```

`billing/consumer.py`:
```python
import json
from kafka import KafkaConsumer

for message in KafkaConsumer("orders"):
    print(json.loads(message.value)["id"])  # => holds id
```
"#,
};

pub fn fault(seam: &SeamId, drift: &Drift) -> Fault {
    let subject = if drift.field.is_empty() { "the payload".to_owned() } else { format!("`{}`", drift.field) };
    Fault {
        rule: RULE,
        message: format!("by the contract of `{seam}`, {subject} {}", drift.what),
        label: "written here".to_owned(),
        related: vec![Related::new(drift.declared, "declared here")],
        help: None,
    }
}
