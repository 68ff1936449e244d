{#
What the macros of dbt and dbt_utils do to columns: which they read, and which they give. The SQL is only ever parsed,
so each is written in the plainest form that every dialect accepts. Names and defaults are those of the real macros.
#}

{% macro type_string() %}varchar{% endmacro %}
{% macro type_timestamp() %}timestamp{% endmacro %}
{% macro type_float() %}float{% endmacro %}
{% macro type_numeric() %}numeric{% endmacro %}
{% macro type_bigint() %}bigint{% endmacro %}
{% macro type_int() %}integer{% endmacro %}
{% macro type_boolean() %}boolean{% endmacro %}

{% macro current_timestamp() %}current_timestamp{% endmacro %}
{% macro current_timestamp_backcompat() %}current_timestamp{% endmacro %}
{% macro current_timestamp_in_utc() %}current_timestamp{% endmacro %}
{% macro current_timestamp_in_utc_backcompat() %}current_timestamp{% endmacro %}
{% macro date(year, month, day) %}current_date{% endmacro %}
{% macro except() %}except{% endmacro %}
{% macro intersect() %}intersect{% endmacro %}
{% macro string_literal(value) %}'{{ value }}'{% endmacro %}
{% macro escape_single_quotes(expression) %}{{ expression | replace("'", "''") }}{% endmacro %}
{% macro group_by(n) %}group by 1{% endmacro %}

{# One value that is made from these expressions. #}
{% macro _value(inputs) %}coalesce(null{% for input in inputs %}, {{ input }}
{% endfor %}){% endmacro %}

{% macro any_value(expression) %}{{ _value([expression]) }}{% endmacro %}
{% macro array_append(array, new_element) %}{{ _value([array, new_element]) }}{% endmacro %}
{% macro array_concat(array_1, array_2) %}{{ _value([array_1, array_2]) }}{% endmacro %}
{% macro array_construct(inputs=[], data_type=none) %}{{ _value(inputs) }}{% endmacro %}
{% macro bool_or(expression) %}{{ _value([expression]) }}{% endmacro %}
{% macro cast(field, type) %}cast({{ field }} as varchar){% endmacro %}
{% macro cast_bool_to_text(field) %}cast({{ field }} as varchar){% endmacro %}
{% macro safe_cast(field, type) %}cast({{ field }} as varchar){% endmacro %}
{% macro concat(fields) %}{{ _value(fields) }}{% endmacro %}
{% macro date_trunc(datepart, date) %}{{ _value([date]) }}{% endmacro %}
{% macro dateadd(datepart, interval, from_date_or_timestamp) %}{{ _value([interval, from_date_or_timestamp]) }}{% endmacro %}
{% macro datediff(first_date, second_date, datepart) %}{{ _value([first_date, second_date]) }}{% endmacro %}
{% macro equals(expr1, expr2) %}{{ _value([expr1, expr2]) }}{% endmacro %}
{% macro hash(field) %}{{ _value([field]) }}{% endmacro %}
{% macro last_day(date, datepart) %}{{ _value([date]) }}{% endmacro %}
{% macro length(expression) %}{{ _value([expression]) }}{% endmacro %}
{% macro position(substring_text, string_text) %}{{ _value([substring_text, string_text]) }}{% endmacro %}
{% macro replace(field, old_chars, new_chars) %}{{ _value([field, old_chars, new_chars]) }}{% endmacro %}
{% macro right(string_text, length_expression) %}{{ _value([string_text, length_expression]) }}{% endmacro %}
{% macro split_part(string_text, delimiter_text, part_number) %}{{ _value([string_text]) }}{% endmacro %}
{% macro listagg(measure, delimiter_text=none, order_by_clause=none, limit_num=none) -%}
array_agg({{ measure }} {{ order_by_clause or "" }})
{%- endmacro %}

{% macro generate_surrogate_key(field_list) %}{{ _value(field_list) }}{% endmacro %}
{% macro surrogate_key(field_list) %}{{ _value([field_list] + varargs if field_list is string else field_list) }}{% endmacro %}
{% macro safe_add(field_list) %}{{ surrogate_key(field_list, *varargs) }}{% endmacro %}
{% macro safe_subtract(field_list) %}{{ _value(field_list) }}{% endmacro %}
{% macro safe_divide(numerator, denominator) %}{{ _value([numerator, denominator]) }}{% endmacro %}
{% macro get_url_host(field) %}{{ _value([field]) }}{% endmacro %}
{% macro get_url_path(field) %}{{ _value([field]) }}{% endmacro %}
{% macro get_url_parameter(field, url_parameter) %}{{ _value([field]) }}{% endmacro %}
{% macro haversine_distance(lat1, lon1, lat2, lon2, unit=none) %}{{ _value([lat1, lon1, lat2, lon2]) }}{% endmacro %}
{% macro width_bucket(expr, min_value, max_value, num_buckets) %}{{ _value([expr, min_value, max_value]) }}{% endmacro %}

{% macro date_spine(datepart, start_date, end_date) -%}
select {{ _value([start_date, end_date]) }} as date_{{ datepart }}
{%- endmacro %}
{% macro generate_series(upper_bound) %}select 1 as generated_number{% endmacro %}

{% macro star(from, relation_alias=false, except=[], prefix="", suffix="", quote_identifiers=true, unquote_aliases=false, rename={}) -%}
{% if relation_alias and not rename %}{{ relation_alias }}.{% endif %}{{ _unknown if rename else _columns_of(from, prefix, suffix, except) }}
{%- endmacro %}

{% macro nullcheck_table(relation) %}select * from {{ relation }}{% endmacro %}
{% macro deduplicate(relation, partition_by, order_by) -%}
select * from {{ relation }} order by {{ partition_by }}, {{ order_by }}
{%- endmacro %}

{% macro union_relations(relations, column_override=none, include=[], exclude=[], source_column_name="_dbt_source_relation", where=none) %}
{% for known in _known_relations(relations) %}
select {% if source_column_name %}null as {{ source_column_name }},{% endif %}
{{ _some_columns_of(known, "", "", include) if include else _columns_of(known, "", "", exclude) }}
from {{ known }} {% if where %}where {{ where }}{% endif %}
{% if not loop.last %}union all by name{% endif %}
{% endfor %}
{% endmacro %}

{% macro pivot(column, values, alias=true, agg=none, cmp=none, prefix="", suffix="", then_value=1, else_value=0, quote_identifiers=true, distinct=false) %}
{% for value in values %}
{{ _value([column, then_value, else_value]) }}
{% if alias %}as {{ adapter.quote(prefix ~ value ~ suffix) if quote_identifiers else _slugify(prefix ~ value ~ suffix) }}{% endif %}
{{ "" if loop.last else "," }}
{% endfor %}
{% endmacro %}

{% macro unpivot(relation=none, cast_to=none, exclude=none, remove=none, field_name="field_name", value_name="value", quote_identifiers=false) -%}
select {% for name in exclude or [] %}{{ adapter.quote(name) if quote_identifiers else name }}, {% endfor %}
null as {{ field_name }}, null as {{ value_name }} from {{ relation }}
{%- endmacro %}

{% macro before_begin(sql) %}{{ sql }}{% endmacro %}
{% macro in_transaction(sql) %}{{ sql }}{% endmacro %}
{% macro after_commit(sql) %}{{ sql }}{% endmacro %}

{% macro slugify(string) %}{{ return(_slugify(string)) }}{% endmacro %}
{% macro _is_relation(obj, macro) %}{% endmacro %}
{% macro _is_ephemeral(obj, macro) %}{% endmacro %}
{% macro set_sql_header(config) %}{{ config.set("sql_header", caller()) }}{% endmacro %}
{% macro log_info(message) %}{% endmacro %}

{% macro generate_schema_name(custom_schema_name=none, node=none) -%}
{{ target.schema }}{% if custom_schema_name is not none %}_{{ custom_schema_name | trim }}{% endif %}
{%- endmacro %}
{% macro generate_schema_name_for_env(custom_schema_name, node) -%}
{{ custom_schema_name if target.name == "prod" and custom_schema_name is not none else target.schema }}
{%- endmacro %}
{% macro generate_alias_name(custom_alias_name=none, node=none) -%}
{{ custom_alias_name or node.name ~ ("_v" ~ (node.version | replace(".", "_")) if node.version else "") }}
{%- endmacro %}
