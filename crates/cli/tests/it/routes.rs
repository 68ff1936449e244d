//! A route's keys beyond `check`: its mutants, its impact, and an edit to a view that another file adds.

use libtest_mimic::Trial;

use crate::estate::Estate;

pub fn trials() -> Vec<Trial> {
    crate::trials![a_serializers_field_is_proved_against_its_client, an_edit_to_a_view_reaches_the_file_that_adds_it]
}

const URLS: &str = r#"from django.urls import path
from docks.views import Dock

urlpatterns = [path("docks/<int:pk>/", Dock.as_view())]
"#;

const VIEWS: &str = r#"from rest_framework import generics, serializers

class DockSerializer(serializers.Serializer):
    cranes = serializers.IntegerField()

class Dock(generics.RetrieveAPIView):
    serializer_class = DockSerializer
"#;

const CLIENT: &str = r#"import requests

def cranes():
    return requests.get("http://site/docks/1/").json()["cranes"]
"#;

fn docks() -> Estate {
    Estate::new([("site/docks/urls.py", URLS), ("site/docks/views.py", VIEWS), ("desk/show.py", CLIENT)])
}

fn a_serializers_field_is_proved_against_its_client() {
    let estate = docks();
    estate.run(&["prove", "--all"]).assert(0, &["1 caught, 0 survived"]);
    estate.run(&["impact", "http:GET /docks/{}", "cranes"]).assert(0, &["desk/show.py:4"]);
}

fn an_edit_to_a_view_reaches_the_file_that_adds_it() {
    let estate = docks();
    estate.git(&["init", "-q"]);
    estate.commit();
    estate.check().assert(0, &[]);
    estate.replace("site/docks/views.py", "cranes", "hoists");
    estate.run(&["check"]).assert(1, &["desk/show.py:4"]);
    estate.run(&["diff", "--base", "HEAD"]).assert(1, &["cranes", "desk/show.py"]);
}
