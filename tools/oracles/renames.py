"""Has Alembic and Django run the migrations that `rename` writes, up and down, on SQLite."""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import harness

ALEMBIC = {
    "alembic.ini": "[alembic]\nscript_location = alembic\n",
    "alembic/env.py": """import sqlalchemy as sa
from alembic import context

with sa.create_engine("sqlite:///shop.db").begin() as connection:
    context.configure(connection=connection)
    context.run_migrations()
""",
    "alembic/versions/9f3c2ab41d07_orders.py": """import sqlalchemy as sa
from alembic import op

revision = "9f3c2ab41d07"
down_revision = None

def upgrade():
    op.create_table("shop_order", sa.Column("id", sa.Integer), sa.Column("amount", sa.Integer), sa.Column("note", sa.Text))
""",
    "reader.py": """import sqlite3

sqlite3.connect("shop.db").execute("SELECT amount, note FROM shop_order")
""",
}
DJANGO = {
    "settings.py": """INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
""",
    "shop/__init__.py": "",
    "shop/models.py": """from django.db import models

class Buyer(models.Model):
    pass

class Order(models.Model):
    amount = models.IntegerField()
    memo = models.TextField(db_column="note", null=True)
    buyer = models.ForeignKey(Buyer, on_delete=models.CASCADE)
""",
    "reader.py": """import os
import django

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()

from shop.models import Buyer, Order

Order.objects.create(amount=7, memo="a", buyer=Buyer.objects.create())
order = Order.objects.filter(amount__gt=1, buyer__id__gt=0).order_by("-amount").get(pk=1)
print(order.amount, order.memo, order.buyer.id, order.buyer_id)
""",
}


def run(root: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} gave status {done.returncode}:\n{done.stdout}{done.stderr}")


def expect(root: Path, *columns: str) -> None:
    with closing(sqlite3.connect(root / "shop.db")) as connection:
        found = {row[1] for row in connection.execute("PRAGMA table_info(shop_order)")}
    if found != {"id", *columns}:
        sys.exit(f"the table has {sorted(found)}, and should have {columns}")


def written(root: Path, files: dict[str, str]) -> Path:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    return root


def main() -> None:
    binary, python = harness.options(__doc__, 0).parse_args().bin, [sys.executable, "-B"]
    rename = [binary, "--root", ".", "rename", "--write", "shop_order"]
    with tempfile.TemporaryDirectory() as folder:
        root, alembic = written(Path(folder, "alembic"), ALEMBIC), [*python, "-m", "alembic"]
        run(root, *rename, "amount", "cents")
        run(root, *rename, "note", "order")
        run(root, *alembic, "upgrade", "head")
        expect(root, "cents", "order")
        run(root, *python, "reader.py")
        run(root, *alembic, "downgrade", "-2")
        expect(root, "amount", "note")

        root = written(Path(folder, "django"), DJANGO)

        def django(*words: str) -> None:
            run(root, *python, "-m", "django", *words, "--settings", "settings")

        django("makemigrations", "shop")
        for old, new in ("amount", "cents"), ("note", "remark"), ("buyer_id", "client_id"), ("cents", "total"):
            run(root, *rename, old, new)
        django("makemigrations", "--check", "--no-input")
        django("migrate")
        expect(root, "total", "remark", "client_id")
        run(root, *python, "reader.py")
        django("migrate", "shop", "0001")
        expect(root, "amount", "note", "buyer_id")
    print("6 migrations run both ways, 0 wrong")


if __name__ == "__main__":
    main()
