#!/usr/bin/env python3
"""Compares seamcheck's verdicts on ORM instances and on Django's lookups with what the real libraries do.

Each public name that a real instance has is read, and so are some that it lacks.
"""

import random
import sys
import types
import warnings
from typing import Any

import django
import harness
from django.conf import settings
from django.core.exceptions import FieldError

ALCHEMY = """\
from sqlalchemy import Column, ForeignKey, Integer, Text
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import declarative_base, relationship, synonym
Base = declarative_base()
class Team(Base):
    __tablename__ = "teams"
    id = Column(Integer, primary_key=True)
    name = Column("title", Text)
    label = synonym("name")
class Player(Base):
    __tablename__ = "players"
    id = Column(Integer, primary_key=True)
    goals = Column(Integer, default=0)
    team_id = Column(ForeignKey("teams.id"))
    team = relationship(Team, backref="players")
    @hybrid_property
    def scores(self):
        return bool(self.goals)
"""
DJANGO = """\
from django.db import models
class Team(models.Model):
    name = models.TextField(db_column="title")
    tier = models.IntegerField(choices=[(1, "First")])
    founded = models.DateField()
    class Meta:
        app_label = "club"
class Player(models.Model):
    goals = models.IntegerField()
    team = models.ForeignKey(Team, on_delete=models.CASCADE)
    idols = models.ManyToManyField(Team, related_name="fans")
    class Meta:
        app_label = "club"
"""
PEEWEE = """\
from peewee import CharField, ForeignKeyField, IntegerField, Model
class Team(Model):
    name = CharField(column_name="title")
class Player(Model):
    goals = IntegerField()
    team = ForeignKeyField(Team, backref="players")
"""
# Each library's models, and how it fetches an instance of one.
LIBRARIES = {
    "alchemy": (ALCHEMY, "session.query({}).one()"),
    "club": (DJANGO, "{}.objects.get()"),
    "farm": (PEEWEE, "{}.get()"),
}
NAMES = ["name", "title", "goals", "tier", "team_id", "points", "name_id", "goals_id", "founded", "coach"]
STEPS = ["name", "title", "goals", "team", "team_id", "player", "fans", "idols", "tier", "id", "pk", "coach", "founded"]


def load(name: str, text: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    exec(text, vars(module))  # noqa: S102
    return module


def works(manager: Any, path: str) -> bool:
    try:
        str(manager.order_by(path).query)
    except FieldError:
        return False
    return True


def lookups(rng: random.Random, module: types.ModuleType, count: int) -> list[tuple[str, bool]]:
    """Orderings by up to three steps. One that goes on past a column is about transforms, and is left out."""
    lines: list[tuple[str, bool]] = []
    while len(lines) < count:
        model, steps = rng.choice(["Team", "Player"]), rng.choices(STEPS, k=rng.randint(1, 3))
        if all(step in ("team", "player", "fans", "idols") for step in steps[:-1]):
            path, query = "__".join(steps), getattr(module, model).objects
            lines.append((f"{model}.objects.order_by({path!r})", works(query, path)))
    return lines


def main() -> int:
    options = harness.options(__doc__, 200).parse_args()
    warnings.simplefilter("ignore")
    sys.modules["club"] = app = types.ModuleType("club")
    vars(app).update(__path__=["."])
    settings.configure(INSTALLED_APPS=["club"], DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}})
    django.setup()
    tally = harness.Tally()
    for name, (text, fetch) in LIBRARIES.items():
        module = load(f"{name}_models", text)
        lines: list[tuple[str, bool]] = []
        # SQLAlchemy adds back references when the first instance is made.
        for model, instance in [(model, getattr(module, model)()) for model in ("Player", "Team")]:
            has = {one for one in dir(instance) if not one.startswith("_")}
            lines += [(f"{fetch.format(model)}.{one}", one in has) for one in sorted(has | set(NAMES))]
        if text == DJANGO:
            lines += lookups(random.Random(options.seed), module, options.programs)
        code = "".join(f"    {line}\n" for line, _ in lines)
        head = f"from {name}.models import Player, Team\ndef use(session):\n"
        reads = harness.check(options.bin, {f"{name}/models.py": text, "use.py": head + code})
        for number, (line, is_there) in enumerate(lines, 3):
            own = reads.get(("use.py", number), [])
            # The first steps of a lookup may hold where a later one is passed over.
            is_partial = not is_there and "__" in line and all(read["verdict"] == "holds" for read in own)
            tally.add("unlisted" if is_partial else harness.verdict_of(own), is_there, line)
    return tally.finish(40)


if __name__ == "__main__":
    sys.exit(main())
