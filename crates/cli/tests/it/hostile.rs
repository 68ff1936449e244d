//! An estate in which every name that a user can choose is markup of one kind or another.

use crate::estate::Estate;

pub const COLUMN: &str = "<img src=x onerror=alert(1)>`]]>|@all %0A";
pub const TOPIC: &str = "</script><!--[a](http://a.invalid) ##[error]{data}";
pub const OWNER: &str = "@team\"><script>alert(2)</script>";
pub const COMPONENT: &str = "a\"b&<i>c\\";
pub const READER: &str = "x/a, b:<c>#%.sql";

/// Its `main` is clean, and its work tree has renamed the column that is read.
pub fn estate() -> Estate {
    let table = |column: &str| format!("CREATE TABLE \"<b>t\" (id integer, \"{column}\" text);\n");
    let config = format!("dialect = 'postgres'\n[components.'{COMPONENT}']\npaths = ['x/**']\nowner = '{OWNER}'\n");
    let consumer = format!(
        "import json\nfrom kafka import KafkaConsumer\n\nfor message in KafkaConsumer('{TOPIC}'):\n    \
         print(json.loads(message.value)['a\\nb\\x1b[2J'])\n"
    );
    let reader = format!("SELECT id, \"{COLUMN}\" FROM \"<b>t\"; -- </pre><svg onload=alert(3)>\n");
    let estate = Estate::adopted([
        ("db/schema.sql", table(COLUMN)),
        ("seams.toml", config),
        (READER, reader),
        ("x/c.py", consumer),
    ]);
    estate.write("db/schema.sql", table("other"));
    estate
}
