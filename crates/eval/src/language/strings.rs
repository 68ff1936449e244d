//! Building strings: concatenation, `%`, `format`, `join` and paths. Every piece keeps its place.

use std::sync::Arc;

use seamcheck_model::{Access, Hole, Language, Name, Primitive, Span, Text};

use crate::Evaluator;
use crate::machine::alternatives::either;
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::decisions::{When, both, compatible};
use crate::machine::value::{List, Value, is_encoded};

/// A stretch of a template: literal text, or a value at a place.
type Part = (Value, Span);

impl Evaluator<'_> {
    /// What `str(value)` gives for one alternative.
    fn spelled(&self, value: &Value, span: Span) -> Arc<Text> {
        Arc::new(match value {
            Value::Str(text) => return text.clone(),
            Value::Int(number) => Text::new(&number.to_string(), span),
            Value::Number(_) | Value::Bool(_) | Value::Encoded(_) => Text::hole(Hole::Value, span),
            _ => Text::hole(Hole::Any, span),
        })
    }

    pub fn concatenate(&mut self, parts: &[Part]) -> Value {
        // `json.dumps(event) + "\n"` is still that payload.
        let mut solid = parts.iter().filter(|(part, _)| part.known_str().is_none_or(|text| !text.trim().is_empty()));
        if let (Some((only, _)), None) = (solid.next(), solid.next())
            && is_encoded(only)
        {
            return only.clone();
        }
        let mut builds: Vec<(When, Text)> = vec![(When::new(), Text::default())];
        for (part, span) in parts {
            self.note_spliced(part, *span);
            let part = &self.special(part, &["__str__"], Vec::new(), *span).unwrap_or_else(|| part.clone());
            let possible: Vec<_> = part.alternatives().filter(|(when, _)| self.is_possible(when)).collect();
            // A variable that starts as `None` has been given a value by the time that it is used.
            let given: Vec<_> = possible.iter().filter(|(_, value)| !value.is_absent()).collect();
            let texts: Vec<(&[_], Arc<Text>)> = match given.as_slice() {
                [] => vec![(&[], self.spelled(&Value::None, *span))],
                given => given.iter().map(|(when, value)| (*when, self.spelled(value, *span))).collect(),
            };
            if let [(_, only)] = texts.as_slice() {
                for (_, text) in &mut builds {
                    text.append(only);
                }
            } else {
                let longer = builds.iter().flat_map(|(outer, start)| {
                    texts.iter().filter(|(inner, _)| compatible(outer, inner)).map(|(inner, more)| {
                        let mut text = start.clone();
                        text.append(more);
                        (both(outer, inner), Value::text(text))
                    })
                });
                let kept = either(longer);
                builds = kept
                    .alternatives()
                    .map(|(when, value)| (when.to_vec(), (*self.spelled(value, *span)).clone()))
                    .collect();
            }
            self.budget
                .spend(builds.iter().map(|(_, text)| 1 + text.as_str().len() / 4096).sum::<usize>() * texts.len());
            if builds.iter().any(|(_, text)| Bound::StringBytes.is_passed(text.as_str().len())) {
                return self.unknown();
            }
        }
        either(builds.into_iter().map(|(when, text)| (when, Value::text(text))))
    }

    /// Fills a template in. `field` is given the template from each marker on, and gives the marker's length and value.
    pub fn fill(
        &mut self,
        template: &Text,
        markers: &[char],
        mut field: impl FnMut(&mut Self, &str, Span) -> Option<(usize, Value)>,
    ) -> Value {
        let (source, mut parts) = (template.as_str(), Vec::new());
        let (mut from, mut at) = (0, 0);
        while let Some(found) = source[at..].find(markers) {
            at += found;
            let Some(span) = template.span(at..at + 1) else { break };
            // A doubled marker stands for itself.
            if source[at + 1..].starts_with(&source[at..=at]) {
                parts.push((Value::text(template.slice(from..at + 1)), span));
                (from, at) = (at + 2, at + 2);
            } else if let Some((length, value)) = field(self, &source[at..], span) {
                parts.push((Value::text(template.slice(from..at)), span));
                parts.push((value, template.span(at..at + length).unwrap_or(span)));
                (from, at) = (at + length, at + length);
            } else {
                at += 1;
            }
        }
        if let Some(span) = template.first_span() {
            let mut start = Text::default();
            start.composed = template.composed;
            parts.extend([(Value::text(template.slice(from..source.len())), span), (Value::text(start), span)]);
        }
        self.concatenate(&parts)
    }

    pub fn percent_format(&mut self, template: &Value, values: &Value, at: Span) -> Value {
        self.each(template, |this, template| {
            let Value::Str(template) = template else { return this.unknown() };
            let list = this.list(values);
            let mut next = 0;
            this.fill(template, &['%'], |this, rest, span| {
                let name = rest.strip_prefix("%(").and_then(|inner| inner.split_once(')')).map(|(name, _)| name);
                let start = name.map_or(1, |name| name.len() + 3);
                let letter = start + rest[start..].find(|c: char| !"#0- +.*123456789".contains(c))?;
                let value = match (name, &list) {
                    (Some(name), _) => this.item(values, &Value::text(Text::new(name, span)), span),
                    (None, Some(list)) => list.items.get(next).cloned().unwrap_or(Value::Unset),
                    (None, None) if next == 0 && this.record(values).is_none() && this.contents(values).is_none() => {
                        values.clone()
                    }
                    (None, None) => Value::Unset,
                };
                next += 1;
                let kind = rest[letter..].chars().next().filter(char::is_ascii_alphabetic)?;
                let is_text = kind == 's' || matches!(value, Value::Int(_));
                Some((letter + 1, if is_text { value } else { Value::text(Text::hole(Hole::Value, at)) }))
            })
        })
    }

    fn brace_format(&mut self, template: &Text, arguments: &Arguments, mapping: Option<&Value>) -> Value {
        let mut next = 0;
        self.fill(template, &['{', '}'], |this, rest, span| {
            let inner = rest.strip_prefix('{')?.split_once('}')?.0;
            let (path, conversion) = inner.split_at(inner.find(['!', ':']).unwrap_or(inner.len()));
            let (name, mut steps) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
            let position = if name.is_empty() { Some(next) } else { name.parse().ok() };
            next += usize::from(name.is_empty());
            let mut value = match (position, mapping) {
                (Some(position), _) => arguments.positional.get(position).cloned(),
                (None, Some(mapping)) if arguments.keyword(name).is_none() => {
                    Some(this.item(mapping, &Value::text(Text::new(name, span)), span))
                }
                (None, _) => arguments.keyword(name).cloned(),
            };
            while let (Some(owner), Some(rest)) = (&value, steps.get(1..)) {
                let (step, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                let key = step.trim_end_matches(']');
                let key = key.parse().map_or_else(|_| Value::text(Text::new(key, span)), Value::Int);
                value = Some(if steps.starts_with('.') {
                    this.attribute(owner, &step.into(), span)
                } else {
                    this.item(owner, &key, span)
                });
                steps = after;
            }
            if template.composed {
                let quoted = |_: &mut Self, value: &Value| {
                    if matches!(value, Value::Str(text) if !text.composed) {
                        Value::Number(Primitive::Any)
                    } else {
                        value.clone()
                    }
                };
                value = value.map(|value| this.each(&value, quoted));
            }
            Some((
                inner.len() + 2,
                if matches!(conversion, "" | "!s" | ":s") {
                    value.unwrap_or(Value::Unset)
                } else {
                    Value::Number(Primitive::Any)
                },
            ))
        })
    }

    /// `string.Template`.
    fn dollar_format(&mut self, template: &Text, arguments: &Arguments) -> Value {
        self.fill(template, &['$'], |this, rest, span| {
            let braced = usize::from(rest.starts_with("${"));
            let name = rest[1 + braced..]
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
                .filter(|name| name.starts_with(|c: char| !c.is_ascii_digit()))?;
            let mapped = |this: &mut Self| {
                Some(this.field(
                    arguments.positional.first()?,
                    &Value::text(Text::new(name, span)),
                    Access::Required,
                    span,
                ))
            };
            let length = Some(1 + name.len() + 2 * braced).filter(|length| rest.is_char_boundary(*length))?;
            Some((length, arguments.keyword(name).cloned().or_else(|| mapped(this)).unwrap_or(Value::Unset)))
        })
    }

    pub fn join(&mut self, separator: &Value, iterable: &Value, span: Span) -> Value {
        self.each_list(iterable, span, |this, list| {
            // JSON Lines.
            let lines = list.any_item();
            if is_encoded(&lines) {
                return lines;
            }
            // Each way in which a repeated item can look appears once, and a hole stands for any more of them.
            let like = list
                .rest
                .iter()
                .flat_map(Value::alternatives)
                .filter(|(when, _)| !when.iter().any(|choice| this.decisions.is_probing(choice)))
                .map(|(_, item)| item)
                .filter(|item| matches!(item, Value::Str(_)));
            let more = list.rest.as_ref().map(|_| &Value::Unset);
            let items = list.items.iter().chain(like).chain(more);
            let mut start = Text::default();
            start.composed = matches!(separator, Value::Str(text) if text.composed);
            let mut parts: Vec<Part> =
                items.flat_map(|item| [separator, item]).skip(1).map(|part| (part.clone(), span)).collect();
            parts.push((Value::text(start), span));
            this.concatenate(&parts)
        })
    }

    pub fn join_path(&mut self, parts: &[Value], span: Span) -> Value {
        let list = self.new_list(List { items: parts.to_vec(), rest: None });
        self.join(&Value::text(Text::new("/", span)), &list, span)
    }

    pub fn parent_path(&mut self, path: &Value, span: Span) -> Value {
        self.each(path, |this, path| match path {
            Value::Str(text) if !text.as_str().ends_with(Hole::is_hole) && !text.as_str().ends_with("..") => text
                .as_str()
                .rfind('/')
                .map_or_else(|| Value::text(Text::new(".", span)), |at| Value::text(text.slice(0..at.max(1)))),
            _ => this.unknown(),
        })
    }

    pub fn string_method(&mut self, text: &Arc<Text>, name: &Name, arguments: &Arguments, span: Span) -> Value {
        let (own, source) = (Value::Str(text.clone()), text.as_str());
        let first = arguments.positional.first();
        let known = first.and_then(Value::known_str);
        match (name.as_str(), arguments.positional.as_slice()) {
            ("format", _) => self.brace_format(text, arguments, arguments.mapping.as_ref()),
            ("format_map", [mapping]) => self.brace_format(text, arguments, Some(mapping)),
            ("substitute" | "safe_substitute", _) => self.dollar_format(text, arguments),
            ("join", [items]) => self.join(&own, items, span),
            ("lower" | "casefold", []) => Value::text(text.map_ascii(str::to_ascii_lowercase)),
            ("upper", []) => Value::text(text.map_ascii(str::to_ascii_uppercase)),
            ("strip" | "lstrip" | "rstrip", _) if first.is_none() || known.is_some() => {
                let is_cut = |c: char| known.map_or(c.is_whitespace(), |cut| cut.contains(c));
                let end = if name == "lstrip" { source.len() } else { source.trim_end_matches(is_cut).len() };
                let start = if name == "rstrip" { 0 } else { source.len() - source.trim_start_matches(is_cut).len() };
                Value::text(text.slice(start.min(end)..end))
            }
            ("replace", [_, new]) if known.is_some_and(|old| !old.is_empty()) => {
                let words =
                    source.match_indices(known.unwrap_or("")).filter_map(|(at, old)| text.span(at..at + old.len()));
                for word in words {
                    if Language::of(self.program.path(word.file)) == Some(Language::Sql) {
                        self.recorder.replaced(word);
                    }
                }
                let new = self.concatenate(&[(new.clone(), span)]);
                self.each(&new, |this, new| match (known, this.spelled(new, span)) {
                    (Some(old), new)
                        if !Bound::StringBytes.is_passed(source.matches(old).count() * new.as_str().len()) =>
                    {
                        Value::text(text.replace(old, &new))
                    }
                    _ => this.unknown(),
                })
            }
            ("split", [_]) | ("splitlines", [])
                if known.is_some_and(|separator| !separator.is_empty())
                    && (!text.has_holes() || known == Some(";"))
                    || name == "splitlines" && !text.has_holes() =>
            {
                let (separator, mut from) = (known.unwrap_or("\n"), 0);
                let mut piece = |part: &str| {
                    from += part.len() + separator.len();
                    Value::text(text.slice(from - separator.len() - part.len()..from - separator.len()))
                };
                let items = source.split(separator).map(&mut piece).collect();
                self.new_list(List { items, rest: None })
            }
            ("startswith" | "endswith", [_]) => match text.known().zip(known) {
                Some((text, part)) if !self.decisions.is_replaceable(&own) => {
                    Value::Bool(if name == "startswith" { text.starts_with(part) } else { text.ends_with(part) })
                }
                _ => self.unknown_from([&own].into_iter().chain(first)),
            },
            ("find", [_]) => text.known().zip(known).map_or(Value::Number(Primitive::Number), |(text, part)| {
                Value::Int(text.find(part).map_or(-1, |at| at as i64))
            }),
            ("glob", [pattern]) => {
                let path = self.join_path(&[own, pattern.clone()], span);
                self.list_of(path)
            }
            ("with_name", [name]) => {
                let folder = self.parent_path(&own, span);
                self.join_path(&[folder, name.clone()], span)
            }
            ("with_suffix", [suffix]) => {
                let stem = source.rfind(['.', '/']).filter(|at| source[*at..].starts_with('.')).unwrap_or(source.len());
                self.concatenate(&[(Value::text(text.slice(0..stem)), span), (suffix.clone(), span)])
            }
            _ => match self.program.libraries().member("str", name) {
                Some(call) => self.apply(call, Some(&own), arguments, span),
                None => self.unknown_from([&own]),
            },
        }
    }
}
