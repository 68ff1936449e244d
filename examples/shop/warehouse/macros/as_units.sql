{% macro as_units(cents) %}round({{ cents }} / 100.0, 2){% endmacro %}
