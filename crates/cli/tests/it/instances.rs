//! An attribute of an ORM's instance is a read like any other: it has a mutant, a rung, and a place in `impact` and `diff`.

use libtest_mimic::Trial;

use crate::estate::{Estate, ORDERS, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![it_is_proved_with_or_without_migrations, impact_lists_it, diff_reports_it_when_the_model_changes]
}

const MODEL: (&str, &str) =
    ("shop/models.py", "from peewee import IntegerField, Model\nclass Orders(Model):\n    amount = IntegerField()\n");
const READER: (&str, &str) =
    ("desk/totals.py", "from shop.models import Orders\ndef total():\n    return Orders.get().amount\n");

fn it_is_proved_with_or_without_migrations() {
    for files in [&[MODEL, READER][..], &[ORDERS, MODEL, READER]] {
        let json = Estate::new(files.iter().copied()).run(&["prove", "--format", "json"]).json();
        assert!(rows(&json, "ladder", &["component", "rung"]).contains(&"desk resolved".to_owned()), "{json:#}");
    }
}

fn impact_lists_it() {
    let run = Estate::new([ORDERS, MODEL, READER]).run(&["impact", "public.orders", "amount"]);
    run.assert(0, &["desk/totals.py:3  amount"]);
}

fn diff_reports_it_when_the_model_changes() {
    let estate = Estate::adopted([MODEL, READER]);
    estate.replace(MODEL.0, "amount", "cents");
    let run = estate.run(&["diff", "--base", "HEAD"]);
    run.assert(1, &["the model `Orders` has no attribute `amount`", "desk/totals.py:3"]);
}
