//! Finding the model for a call to code outside the estate: by its dotted name, by its receiver's type, or by a guess.

use seamcheck_model::facts::Query;
use seamcheck_model::{FileId, Name, Span};

use crate::Evaluator;
use crate::library::Call;
use crate::machine::alternatives::any_of;
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::hooks::MethodCall;
use crate::machine::value::Value;

/// The type whose methods are tried on any receiver.
const ANY: &str = "*";

impl<'a> Evaluator<'a> {
    pub fn call_external(&mut self, name: &Name, arguments: Arguments, span: Span) -> Value {
        if let Some(call) = self.program.libraries().call(name) {
            return self.apply(call, None, &arguments, span);
        }
        if let Some(result) = self.hooks.function.iter().find_map(|hook| hook(self, name, &arguments, span)) {
            return result;
        }
        if let Some(result) = name.strip_prefix("builtins.").and_then(|builtin| self.builtin(builtin, &arguments, span))
        {
            return result;
        }

        // `db.execute(…)`, where `db` is imported from somewhere that is not known.
        match name.rsplit_once('.').filter(|(owner, _)| *owner != "builtins") {
            Some((owner, method)) => {
                let receiver = self.unknowns.named(owner);
                self.library_method(
                    &receiver,
                    &method.into(),
                    arguments,
                    span,
                    owner.rsplit('.').next().map(Name::new).as_ref(),
                )
            }
            None => self.call_unseen(&arguments, span, name.trim_start_matches("builtins.")),
        }
    }

    /// What a library's `__init__` does to an instance of a class that derives from it.
    pub fn initialise_base(&mut self, instance: &Value, arguments: Arguments, span: Span) {
        let Some(class) = self.object(instance).and_then(|object| object.class.clone()) else { return };
        let Some(base) = self.library_base(&class) else {
            self.call_unseen(&arguments, span, &class.class.name);
            return;
        };
        let made = self.call_external(&base, arguments, span);
        if let Some(made) = self.object(&made) {
            self.change_object(instance, |object| {
                object.library_type.clone_from(&made.library_type);
                for (name, value) in &made.attributes {
                    object.set(name, value.clone());
                }
            });
        }
    }

    pub fn typed_member(&self, receiver: &Value, name: &str) -> Option<&'a Call> {
        self.program.libraries().member(self.object(receiver)?.library_type.as_ref()?, name)
    }

    /// A method that the estate does not define for this receiver. `hint` is what the source calls the receiver.
    pub fn library_method(
        &mut self,
        receiver: &Value,
        name: &Name,
        arguments: Arguments,
        span: Span,
        hint: Option<&Name>,
    ) -> Value {
        if name == "__init__" && matches!(receiver, Value::Super(_)) {
            self.initialise_base(receiver, arguments, span);
            return Value::None;
        }
        if let Value::Unknown(_) = receiver
            && let Some(stored) = self.slot(receiver, name)
        {
            return self.call(&stored, arguments, span);
        }
        if name == "get"
            && let Some(key) = arguments.positional.first()
        {
            if let Some(item) = self.library_item(receiver, key, span) {
                return item;
            }
            if let Value::Unknown(_) = receiver
                && let Some(setting) = self.setting(key)
            {
                return self.unknowns.named(setting);
            }
        }
        let call = MethodCall { receiver, name, arguments: &arguments, span, hint };
        if let Some(result) = self.hooks.unknown_method.iter().find_map(|hook| hook(self, call)) {
            return result;
        }
        let libraries = self.program.libraries();
        let is_runner = name.starts_with("execute") || self.language.runs_sql(name);
        // A wrapper may have rewritten the SQL that it was handed beyond recognition.
        let carries_sql = arguments.all().any(|argument| self.is_sql(argument)) || is_runner && self.owes_sql();
        let on_any = || {
            if carries_sql && libraries.methods(name).any(|call| call.model.duck) {
                None
            } else {
                libraries.member(ANY, name)
            }
        };
        if let Some(call) = self.typed_member(receiver, name).or_else(on_any) {
            return self.apply(call, Some(receiver), &arguments, span);
        }
        // Many things have an `execute`, and it is the one that DB-API drivers and the estate's wrappers agree on.
        let carries_data =
            || arguments.all().any(|argument| self.part_of(argument).is_some() || self.record(argument).is_some());
        if matches!(receiver, Value::Unknown(_))
            && !is_runner
            && (carries_sql || carries_data() && name.contains('_'))
            && let Some(instance) = self.instance_with(name).or_else(|| self.runners_of(name, &arguments, span))
        {
            return self.call_method(&instance, name, arguments, span, None);
        }
        let is_untyped = self.object(receiver).is_none_or(|object| object.library_type.is_none());
        let is_named = |call: &Call| is_untyped && hint.is_some_and(|hint| libraries.suggests(hint, call));
        let mut candidates = libraries.methods(name);
        if let Some(call) = candidates.find(|call| {
            call.model.duck && carries_sql
                || is_named(call)
                    && (call.model.sends.is_some()
                        || call.model.kind.is_some()
                        || call.model.forwards
                        || is_runner
                        || name.starts_with("fetch") && call.model.runs.is_some() && name != "fetch")
        }) {
            let owner = call.name.rsplit_once('.').map(|(owner, _)| Name::new(owner));
            self.change_object(receiver, |object| object.library_type = object.library_type.take().or(owner));
            return self.apply(call, Some(receiver), &arguments, span);
        }
        // It may run a query of its own, after which the last one says nothing about the rows.
        self.forget_query(receiver);
        self.note_request(name, &arguments, span);
        self.call_unseen(&arguments, span, name)
    }

    /// A key of a library's response, which its model spells `[Key]`.
    pub fn library_item(&mut self, owner: &Value, key: &Value, span: Span) -> Option<Value> {
        self.object(owner)?.library_type.as_ref()?;
        self.library_attribute(owner, &format!("[{}]", key.known_str()?).into(), span)
    }

    /// An instance of the estate's only class that has this method.
    fn instance_with(&mut self, method: &str) -> Option<Value> {
        let (file, class) = self.program.only_class_with(method)?;
        self.instance_named(file, &class)
    }

    fn instance_named(&mut self, file: FileId, class: &Name) -> Option<Value> {
        let scope = self.module_scope(file);
        let Value::Class(class) = self.lookup_in(scope, class)? else { return None };
        Some(self.instance_of(&class))
    }

    /// An instance of any of the classes that have this method, if each of them runs the SQL among the arguments.
    fn runners_of(&mut self, method: &Name, arguments: &Arguments, span: Span) -> Option<Value> {
        let Some(Value::Str(sql)) =
            arguments.all().flat_map(Value::alternatives).map(|(_, one)| one).find(|one| self.is_sql(one))
        else {
            return None;
        };
        let classes = self.program.classes_with(method);
        // A method that is being tried may itself call one of this name.
        if classes.is_empty() || Bound::SearchedKeys.is_passed(classes.len()) || self.recorder.tally().is_none() {
            return None;
        }
        self.recorder.note_event();
        self.if_recording(|_| ())?;
        let mut instances = Vec::new();
        for (file, class) in classes {
            let instance = self.instance_named(file, &class)?;
            let runs = |this: &mut Self| {
                let rehearsal = this.recorder.start_rehearsal();
                this.call_method(&instance, method, arguments.clone(), span, None);
                let is_it = |query: &Query| query.text.spans().any(|piece| Some(piece) == sql.spans().next());
                let has_run = this.recorder.facts().queries.iter().any(is_it);
                this.recorder.end_rehearsal(rehearsal, |_| false);
                has_run
            };
            if !self.undone(|this| this.as_entry(span, runs)) {
                return None;
            }
            instances.push(instance);
        }
        Some(any_of(instances))
    }

    pub fn library_attribute(&mut self, owner: &Value, name: &Name, span: Span) -> Option<Value> {
        let call = self.typed_member(owner, name)?;
        Some(if call.is_property() {
            self.apply(call, Some(owner), &Arguments::default(), span)
        } else {
            Value::method(owner, name)
        })
    }

    /// One of the things that iterating over a library's object gives.
    pub fn library_items(&mut self, iterable: &Value, span: Span) -> Value {
        match self.typed_member(iterable, "__iter__") {
            Some(call) => {
                let items = self.apply(call, Some(iterable), &Arguments::default(), span);
                self.contents(&items).map_or(Value::Unset, |_| self.some_item(&items, span))
            }
            None => self.unknown_from([iterable]),
        }
    }
}
